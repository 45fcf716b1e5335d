//go:build unix

package protect

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/gitsync"
)

// hooksTree is a script that creates a directory of hooks.
const hooksTree = "mkdir hooks; echo safe >hooks/pre-commit; chmod 750 hooks/pre-commit; ln -s pre-commit hooks/link"

// sh runs a script in dir, and returns its trimmed stdout.
func sh(t *testing.T, dir, script string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir = dir
	return Output(t, command)
}

// newBackups marks the test as parallel, fills a checkout with a script, and protects the path "hooks" in it.
func newBackups(t *testing.T, script string) (Backups, File) {
	t.Helper()
	t.Parallel()
	backups := Backups{Checkout: TempDir(t), Dir: t.TempDir()}
	sh(t, backups.Checkout, script)
	return backups, File{Path: "hooks", Fingerprint: Fingerprint(filepath.Join(backups.Checkout, "hooks"))}
}

func TestAFingerprintCoversNamesModesAndContent(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]int{
		"touch hooks/pre-commit":                     0,
		"echo new >other":                            0,
		"echo SAFE >hooks/pre-commit":                1,
		"chmod 755 hooks/pre-commit":                 1,
		"touch hooks/new":                            1,
		"ln -sf elsewhere hooks/link":                1,
		"rm -r hooks":                                1,
		"mv hooks real; ln -s real hooks":            1,
		"cd hooks; rm pre-commit; mkfifo pre-commit": 1,
	} {
		t.Run(script, func(t *testing.T) {
			backups, file := newBackups(t, hooksTree)
			sh(t, backups.Checkout, script)
			files := Files{file}
			Equal(t, "changed files", len(files.Changed(backups.Checkout)), want)
			files.UpdateFingerprints(backups.Checkout)
			Equal(t, "changed files after an update", len(files.Changed(backups.Checkout)), 0)
		})
	}
}

func TestOverlapsIncludesParentsAndOtherLetterCases(t *testing.T) {
	t.Parallel()
	files := Files{{Path: "tools/hooks"}, {Path: "lib/.git"}}
	for name, want := range map[string]bool{
		"tools/hooks": true, "tools/hooks/pre-commit": true, "tools": true, "Tools/HOOKS/x": true,
		"tools/hooks2": false, "tools/other": false, "lib": false,
	} {
		Equal(t, name, files.Overlaps(name), want)
	}
}

func TestRepairMovesANewFileAsideEvenIfTheNameIsTaken(t *testing.T) {
	backups, file := newBackups(t, "")
	sh(t, backups.Checkout, hooksTree+"; mkdir -p hooks.from-sandbox/earlier")
	Contains(t, backups.Repair(file), "hooks appeared during the run", "renamed to hooks.from-sandbox")
	const inspect = "test ! -e hooks; cat hooks.from-sandbox/link; ls hooks.from-sandbox-*"
	Equal(t, "the files", sh(t, backups.Checkout, inspect), "safe\nearlier")
}

func TestRepairRestoresABackupAndKeepsTheChangedVersion(t *testing.T) {
	backups, file := newBackups(t, hooksTree)
	Must(t, backups.Save(file))
	sh(t, backups.Checkout, "echo changed >hooks/pre-commit; rm hooks/link; touch hooks/new")
	Contains(t, backups.Repair(file), "the earlier version was restored")
	Equal(t, "changed files", len(Files{file}.Changed(backups.Checkout)), 0)
	Equal(t, "the changed version", sh(t, backups.Checkout, "cat hooks.from-sandbox/pre-commit"), "changed")
}

func TestRepairOnlyWarnsWithoutABackup(t *testing.T) {
	backups, file := newBackups(t, hooksTree)
	Must(t, backups.Save(file))
	backups.Clear()
	sh(t, backups.Checkout, "echo changed >hooks/pre-commit")
	Contains(t, backups.Repair(file), "review it before you run git in the checkout")
	Equal(t, "the files", sh(t, backups.Checkout, "ls; cat hooks/pre-commit"), "hooks\nchanged")
}

func TestHardLinksToHooksAreFound(t *testing.T) {
	backups, _ := newBackups(t, `mkdir -p .git/hooks; cd .git/hooks; touch pre-commit pre-push.sample
		ln pre-commit ../../linked; ln pre-push.sample ../../sample; cp pre-commit ../../copied`)
	checkout := backups.Checkout
	repos := []*gitsync.Repo{{GitDir: checkout + "/.git", CommonDir: checkout + "/.git"}}
	Equal(t, "the links", strings.Join(HardLinksToHooks(checkout, repos), " "), checkout+"/linked")
	inodes := FindInodes(checkout, nil, repos)
	for name, want := range map[string]bool{"linked": true, "copied": false} {
		info, err := os.Stat(filepath.Join(checkout, name))
		Must(t, err)
		Equal(t, name, inodes.Contains(info), want)
	}
}
