package e2e

import (
	"syscall"
	"testing"

	"parallel-cc/internal/fsutil"
	. "parallel-cc/internal/test/testrig"
)

func TestACompletedRunThatDiesBeforeItsWorkLandsIsPending(t *testing.T) {
	f := newFixture(t)
	run := f.runDetached("git commit -q --allow-empty -m work; until test -e go; do sleep 0.1; done")
	unlock, err := fsutil.Lock(t.Context(), f.store().LockFile(f.sh("cd $(git rev-parse --git-common-dir) && pwd -P")))
	Must(t, err)
	f.sh("touch go")
	Eventually(t, "the end of the command", func() bool { return f.status().Status == "COMPLETED" })
	Must(t, syscall.Kill(run.PID, syscall.SIGKILL))
	Eventually(t, "the end of the run", func() bool { return f.status().PID == 0 })
	unlock()

	Equal(t, "the pending runs", f.sh("parallel-cc sandbox list --ids --status pending"), run.SessionID)
	f.cli(0, "sandbox", "apply", "box")
	Equal(t, "the commit", f.sh("git log -1 --format=%s"), "work")
	f.assertNoLeftovers()
}

func TestMergeTakesTheIdentityFromTheEnvironment(t *testing.T) {
	f := newFixture(t)
	f.sh(`git commit -q --allow-empty -m parked; git update-ref refs/parallel-cc/run/heads/wt HEAD
		git reset -q HEAD~; git commit -q --allow-empty -m own`)
	f.setenv("GIT_AUTHOR_NAME=Ann", "GIT_AUTHOR_EMAIL=ann@example.com", "GIT_COMMITTER_NAME=Cy", "GIT_COMMITTER_EMAIL=cy@example.com")
	f.cli(0, "sandbox", "merge", "refs/parallel-cc/run/heads/wt")
	Equal(t, "the identity", f.sh("git log -1 --format='%an %ae %cn %ce'"), "Ann ann@example.com Cy cy@example.com")
}
