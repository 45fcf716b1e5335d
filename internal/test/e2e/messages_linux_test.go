package e2e

import (
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestListSaysHowToRecoverAKilledRun(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		j := f.startUntilReady("echo work >new; " + idleLoop)
		Equal(f, "a hint for a live run", strings.Contains(f.cli(0, "sandbox", "list"), "prune"), false)
		j.signal(syscall.SIGKILL)
		<-j.done
		Contains(f, f.cli(0, "sandbox", "list", "--status", "pending"), "was killed", "`parallel-cc sandbox prune`")
		Contains(f, f.cli(0, "sandbox", "list"), "not recovered yet")
		f.cli(0, "sandbox", "prune")
		Equal(f, "the file", f.sh("cat new"), "work")
		Equal(f, "a hint afterwards", strings.Contains(f.cli(0, "sandbox", "list"), "prune"), false)
	})
}

func TestAShellCommandLineGetsAHintThatFits(t *testing.T) {
	f := newFixture(t)
	Contains(t, f.cli(127, "sandbox-run", "echo a && echo b"), "`-c 'echo a && echo b'`", "--prompt")
	Contains(t, f.cli(127, "sandbox-run", "CI=1", "true"), "-e CI=VALUE")
	Contains(t, f.cli(127, "sandbox-run", "./no such file"), "--image")
}

func TestApplySaysWhatHappenedToCommitsAndToTheUsersFiles(t *testing.T) {
	f := newFixture(t)
	const commit = "echo theirs >>a; git commit -qam theirs"
	f.runForOutput(commit, "--no-apply", "--name", "first")
	Contains(t, f.cli(0, "sandbox", "apply", "first"), "1 file changed, 1 commit\n")

	f.runForOutput(commit, "--no-apply", "--name", "second")
	f.sh("echo mine >>a; git commit -qam mine")
	Contains(t, f.cli(0, "sandbox", "apply", "--force", "second"),
		"1 file changed, and commits are still in a pending ref", "saved with the suffix .host-", ": a\n")
}
