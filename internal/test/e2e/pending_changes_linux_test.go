package e2e

import (
	"encoding/json"
	"fmt"
	"syscall"
	"testing"

	"parallel-cc/internal/fsutil"
	. "parallel-cc/internal/test/testrig"
)

// pendingStatus is the part of `sandbox status --json` that lists pending changes and detached execs.
type pendingStatus struct {
	Pending bool
	Parked  []struct{ Ref string }
	Execs   []struct {
		endStatus
		PID int
	}
}

// pendingStatus returns the pendingStatus of box.
func (f *fixture) pendingStatus() (s pendingStatus) {
	f.Helper()
	Must(f, json.Unmarshal([]byte(f.sh("parallel-cc sandbox status --json box")), &s))
	return s
}

// pendingNames returns the sorted names of the runs that `sandbox list` shows as pending.
func (f *fixture) pendingNames() string {
	f.Helper()
	return f.sh("parallel-cc sandbox list -q --status pending | awk 'NR>1 && /pending changes/ {print $2}' | sort | xargs")
}

// commitToSideBranch is a script that waits until the file go exists, and then commits to the branch side.
const commitToSideBranch = `echo ready; until [ -e go ]; do sleep 0.1; done; rm go
	git update-ref refs/heads/side $(git commit-tree -p side -m inside side^{tree})`

// moveSideBranch commits to side on the host, and then lets commitToSideBranch continue. Both sides have then moved the
// branch, so the sandbox's commit becomes a pending ref.
func (f *fixture) moveSideBranch() {
	f.Helper()
	f.sh("git update-ref refs/heads/side $(git commit-tree -p side -m host side^{tree}); touch go")
}

func TestAPendingRefIsListedUntilItIsMerged(t *testing.T) {
	f := newFixture(t)
	f.sh("git branch side")
	f.runDetached(commitToSideBranch)
	f.awaitLog("ready")
	f.moveSideBranch()
	f.cli(0, "sandbox", "logs", "--follow", "box")
	s := f.pendingStatus()
	Equal(t, "pending, and its refs", fmt.Sprint(s.Pending, len(s.Parked), " ", f.pendingNames()), "true 1 box")
	Contains(t, f.cli(1, "sandbox", "apply", "box"), s.Parked[0].Ref)

	f.cli(0, "sandbox", "prune", "--history")
	Equal(t, "without its history", f.pendingNames(), "box")
	f.sh("git merge -q $1", s.Parked[0].Ref)
	Equal(t, "after a merge", f.sh("parallel-cc sandbox list -q"), "")
	f.sh("git update-ref -d $1; parallel-cc sandbox prune", s.Parked[0].Ref)
	Equal(t, "what is left", f.sh("ls ~/.parallel-cc/parked"), "")
}

func TestPendingRefsOutliveTheirSessionUntilDiscarded(t *testing.T) {
	f := newFixture(t)
	f.sh("git branch side")
	j := f.start(f.sandboxCommand(commitToSideBranch, "--name", "plain", "--json"))
	j.stderr.WaitFor(t, "ready")
	f.moveSideBranch()
	Contains(t, j.exits(0).stdout.String(), `"pending": true`)

	f.createKept()
	j = f.startExec(commitToSideBranch)
	j.stdout.WaitFor(t, "ready")
	f.moveSideBranch()
	j.exits(0)
	Equal(t, "while it is kept", f.pendingNames(), "box plain")
	f.killAndCheck()
	Equal(t, "after a kill", f.pendingNames(), "box plain")

	Contains(t, f.cli(0, "sandbox", "discard", "box", "plain"), "discarded the pending changes of box", "deleted refs/parallel-cc/")
	Equal(t, "what is left", f.sh("git for-each-ref refs/parallel-cc; parallel-cc sandbox list -q; ls ~/.parallel-cc/parked"), "")
}

func TestAnIgnoredFileThatBothSidesWroteIsPending(t *testing.T) {
	f := newFixture(t)
	f.killAllOnCleanup()
	f.sh("echo report >.gitignore; git add .; git commit -qm ignore")
	run := func(name string, flags ...string) string {
		return f.start(f.sandboxCommand("echo "+name+" >report",
			append(flags, "--workspace", "copy", "--name", name, "--json")...)).exits(0).stdout.String()
	}
	run("first")
	f.sh("echo host >>report")
	Contains(t, run("plain"), `"pending": true`)
	Contains(t, run("kept", "--keep"), `"pending": true`)
	f.cli(0, "sandbox", "exec", "kept", "true")
	f.runDetached("echo box >report; echo ready; sleep 600", "--workspace", "copy")
	f.awaitLog("ready")
	f.cli(0, "sandbox", "exec", "box", "true")
	Equal(t, "pending", fmt.Sprint(f.pendingStatus().Pending, " ", f.pendingNames()), "true box kept plain")
	Equal(t, "the host's file", f.sh("cat report"), "first\nhost")
}

// The test holds the repository's lock, so the run's command completes but its commit cannot be imported.
func TestARunKilledBeforeItsImportIsPending(t *testing.T) {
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
