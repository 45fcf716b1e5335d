package gitscan

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"parallel-cc/internal/test/dirsandbox"
	. "parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// sh runs a script in dir. The script can use `gitdir DIR` to create the entries of a git directory.
func sh(t *testing.T, dir, script string) {
	t.Helper()
	const prelude = `gitdir() { mkdir -p "$1/objects" "$1/refs" "$1/hooks"; touch "$1/HEAD" "$1/config"; }` + "\n"
	command := exec.CommandContext(t.Context(), "sh", "-ec", prelude+script)
	command.Dir = dir
	Output(t, command)
}

func TestScanFindsOnlyWhatChangedAfterTheStart(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"touch src/deep/file":                    "",
		"gitdir src/deep":                        "src/deep",
		"gitdir src/new/.git":                    "src/new/.git",
		"gitdir excluded":                        "",
		"touch old/.git/objects/new":             "",
		"echo x >>old/.git/config":               "old/.git",
		"touch old/.git/hooks/pre-commit":        "old/.git",
		"echo 'gitdir: ../old/.git' >src/.git":   "src/.git",
		"echo 'gitdir: /nowhere/.git' >src/.git": "",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			checkout := TempDir(t)
			sh(t, checkout, "mkdir -p src/deep; gitdir old/.git")
			time.Sleep(2 * clockTick) // A directory is served from the cache only once it is older than a tick.
			query := Query{Checkout: checkout, Since: time.Now(), Exclude: []string{"excluded"}}
			var index Index
			Equal(t, "the first scan", strings.Join(index.Scan(query), " "), "")
			dirsandbox.AwaitClockTick()
			sh(t, checkout, script)
			Equal(t, "the second scan", strings.Join(index.Scan(query), " "), want)
		})
	}
}
