package workspace

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestBothSidesOfAKeptSandboxCanTakeTurnsToCommit(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T, string) *fixture{"copy": newCopy, "bind mount": newBindMount} {
		t.Run(name, func(t *testing.T) {
			f := start(t, "")
			f.inSandbox("commit b")
			f.sync()
			f.onHost("commit c; echo edit >>b; rm a")
			f.sync()
			f.inSandbox("commit d")
			Equal(t, "pending", f.sync().Pending, false)
			Equal(t, "the log", f.hostLog(), "d c b a")
			const status = "git status --short; git log --oneline; cat b"
			Equal(t, "the sandbox", f.inSandbox(status), f.onHost(status))
		})
	}
}

func TestAKeptCopyGetsNoNewSecretAndKeepsItsIgnoredFilesInStep(t *testing.T) {
	f := newCopy(t, "echo 'out*' >.gitignore")
	f.inSandbox("echo built >out1; echo built >out2")
	f.sync()
	f.onHost("echo edited >out1; rm out2; touch out3 .env new")
	f.sync()
	Equal(t, "the copy", f.copiedPaths(), ".git .gitignore a new out1")
	Equal(t, "the ignored file", f.inSandbox("cat out1"), "edited")
}

func TestAChangeThatCannotBeAppliedStaysInAKeptCopy(t *testing.T) {
	f := newCopy(t, useHooksDir+writeHook+"mine")
	f.inSandbox(writeHook + "sandbox")
	Equal(t, "pending", f.sync().Pending, true)
	Equal(t, "the host's version", f.onHost("cat hooks/pre-commit"), "mine")
	Equal(t, "the sandbox's version", f.inSandbox("cat hooks/pre-commit"), "sandbox")
	f.switchProcess()
	Equal(t, "the status", f.record.Status, Status{LeftInSandbox: true})

	f.inSandbox(writeHook + "mine")
	f.sync()
	f.switchProcess()
	Equal(t, "the status once the change is undone", f.record.Status, Status{})
}

func TestEachSyncGivesItsPendingRefsNewNames(t *testing.T) {
	f := newBindMount(t, "git branch side")
	const commitToSide = `git update-ref refs/heads/side "$(git commit-tree -p side -m "$subject" side^{tree})"`
	for _, round := range []string{"1", "2"} {
		f.inSandbox("subject=sandbox" + round + "; " + commitToSide)
		f.onHost("subject=host" + round + "; " + commitToSide)
		Equal(t, "pending refs", len(f.sync().PendingRefs), 1)
	}
	Contains(t, f.onHost("git for-each-ref --format='%(subject)' refs/parallel-cc"), "sandbox1", "sandbox2")
}
