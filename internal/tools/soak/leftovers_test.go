//go:build linux

package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestOnlyUnexpectedFilesAreLeftovers(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name      string
		check     func(leftoverFinder, trialGroup)
		expected  []string
		leftovers []string
	}{
		{
			name:      "state directory",
			check:     leftoverFinder.checkStateDir,
			expected:  []string{"owner", "history/abc.json", "logs/abc.log", "guests/amd64"},
			leftovers: []string{"logs/unfinished.log", "guests/.partial", "spares/x.lock", "sessions/def"},
		},
		{
			name:      "checkout",
			check:     leftoverFinder.checkCheckout,
			expected:  []string{"plain-1a", ".git/refs/heads/main", "results-1/earlier/1/task-2/changes.patch"},
			leftovers: []string{".git/index.lock", ".git/refs/parallel-cc/pins/abc", "results-1/task-1/x.tmp"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for _, name := range slices.Concat(test.expected, test.leftovers) {
				Write(t, filepath.Join(dir, name), "")
			}
			var printed strings.Builder
			report := newReport(&printed, 1)
			test.check(leftoverFinder{harness: &harness{report: report}}, trialGroup{dir: dir})
			Contains(t, printed.String(), test.leftovers...)
			Equal(t, "the number of failures", report.total(), len(test.leftovers))
		})
	}
}
