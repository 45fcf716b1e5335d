package fsutil

import (
	"strings"
	"testing"
)

func TestGitDirsAmong(t *testing.T) {
	t.Parallel()
	for paths, want := range map[string]string{
		"src/HEAD src/objects/x src/refs/heads/y": "src",
		"HEAD objects refs":                       ".",
		"a/b/HEAD a/b/commondir":                  "a/b",
		"a/head a/OBJECTS/x a/ref\u017f./y":       "a",
		"a/HEAD a/refs/x b/objects/y":             "",
		"a/objects/x a/refs/y a/config":           "",
	} {
		if got := strings.Join(GitDirsAmong(strings.Fields(paths)), " "); got != want {
			t.Errorf("among %s: got %q, want %q", paths, got, want)
		}
	}
}

func TestIsGitControlPath(t *testing.T) {
	t.Parallel()
	for within, want := range map[string]bool{
		"config": true, "CONFIG": true, "hooks": true, "hooks/pre-commit": true, "commondir": true,
		"refs/heads/config": false, "objects/ab/cd": false, "HEAD": false,
	} {
		if got := IsGitControlPath(within); got != want {
			t.Errorf("%s: got %v, want %v", within, got, want)
		}
	}
}
