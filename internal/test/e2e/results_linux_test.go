package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// pendingStatus is the part of `sandbox status --json` that says what needs the user's attention.
type pendingStatus struct {
	Pending bool
	Parked  []struct{ Ref string }
	Execs   []struct {
		endStatus
		PID int
	}
}

func (f *fixture) pendingStatus() (s pendingStatus) {
	f.Helper()
	Must(f, json.Unmarshal([]byte(f.sh("parallel-cc sandbox status --json box")), &s))
	return s
}

func (f *fixture) awaitExecs(want string) {
	f.Helper()
	Eventually(f, "the detached commands to be "+want, func() bool {
		var all []string
		for _, exec := range f.pendingStatus().Execs {
			all = append(all, strings.TrimSpace(fmt.Sprint(exec.Status, " ", exec.ExitCode, " ", exec.EndReason)))
		}
		return strings.Join(all, ", ") == want
	})
}

// pendingNames lists the runs that `sandbox list` shows as pending.
func (f *fixture) pendingNames() string {
	f.Helper()
	return f.sh("parallel-cc sandbox list -q --status pending | awk 'NR>1 && /work waits/ {print $2}' | sort | xargs")
}

func TestTheEndOfADetachedExecIsRecorded(t *testing.T) {
	f := newFixture(t)
	f.createKept()
	for _, script := range []string{"exit 7", "true", "sleep 600", "trap 'exit 0' TERM; echo serving; sleep 600 & wait"} {
		f.startExec(script, "--detach").exits(0)
	}
	f.awaitLog("serving")
	f.awaitExecs("FAILED 7 exited, COMPLETED 0 exited, RUNNING 0, RUNNING 0")
	Contains(t, f.cli(0, "sandbox", "status", "box"), "sh: failed (7)", "sh: completed", "sh: running", "failed execs: 1")
	Contains(t, f.cli(0, "sandbox", "logs", "box"), "exited with 7")

	Must(t, syscall.Kill(f.pendingStatus().Execs[2].PID, syscall.SIGKILL))
	f.awaitExecs("FAILED 7 exited, COMPLETED 0 exited, FAILED 0, RUNNING 0")
	f.cli(0, "sandbox", "hibernate", "box")
	f.awaitExecs("FAILED 7 exited, COMPLETED 0 exited, FAILED 0, STOPPED 143 hibernated")
	f.killAndCheck()
}

func TestAFailedPushOfADetachedRunIsRecorded(t *testing.T) {
	f := newFixture(t)
	f.startPushTarget()
	f.sh("cd ../site/team/app.git; printf '#!/bin/sh\\nexit 1\\n' >hooks/pre-receive; chmod +x hooks/pre-receive")
	f.runDetached("echo work >work", "--git-live")
	Contains(t, f.cli(0, "sandbox", "logs", "--follow", "box"), "not pushed")
	stored := f.storedEndStatus()
	Equal(t, "its end", fmt.Sprint(stored.Status, " ", stored.ExitCode), "FAILED 125")
}

// commitToSideBranch waits until the file go exists, and then commits to the branch side.
const commitToSideBranch = `echo ready; until [ -e go ]; do sleep 0.1; done; rm go
	git update-ref refs/heads/side $(git commit-tree -p side -m inside side^{tree})`

// moveSideBranch makes the commit of commitsToSide be parked.
func (f *fixture) moveSideBranch() {
	f.Helper()
	f.sh("git update-ref refs/heads/side $(git commit-tree -p side -m host side^{tree}); touch go")
}

func TestAParkedCommitIsPendingUntilItIsMerged(t *testing.T) {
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

func TestParkedCommitsOutlastTheirSessionUntilTheyAreDiscarded(t *testing.T) {
	f := newFixture(t)
	f.sh("git branch side")
	j := f.start(f.sandboxCommand(commitToSideBranch, "--name", "plain", "--json"))
	j.stderr.Await(t, "ready")
	f.moveSideBranch()
	Contains(t, j.exits(0).stdout.String(), `"pending": true`)

	f.createKept()
	j = f.startExec(commitToSideBranch)
	j.stdout.Await(t, "ready")
	f.moveSideBranch()
	j.exits(0)
	Equal(t, "while it is kept", f.pendingNames(), "box plain")
	f.killAndCheck()
	Equal(t, "after a kill", f.pendingNames(), "box plain")

	Contains(t, f.cli(0, "sandbox", "discard", "box", "plain"), "discarded the pending work of box", "deleted refs/parallel-cc/")
	Equal(t, "what is left", f.sh("git for-each-ref refs/parallel-cc; parallel-cc sandbox list -q; ls ~/.parallel-cc/parked"), "")
}

func TestAnIgnoredFileThatBothSidesWroteIsPending(t *testing.T) {
	f := newFixture(t)
	f.killAllOnCleanup()
	f.sh("echo report >.gitignore; git add .; git commit -qm ignore")
	run := func(name string, flags ...string) string {
		return f.start(f.sandboxCommand("echo "+name+" >report", append(flags, "--workspace", "copy", "--name", name, "--json")...)).exits(0).stdout.String()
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

func TestABatchIsFoundByItsName(t *testing.T) {
	f := newFixture(t)
	f.killAllOnCleanup()
	other := f.cliReport("sandbox-run", "--repo", "../wt2", "--no-apply", "--json", "touch", "precious").SessionID
	name := other[:2]
	Contains(t, f.cli(1, "sandbox", "discard", name), "at least 8")
	Contains(t, f.cli(1, "sandbox", "kill", name), "at least 8")
	Contains(t, f.cli(1, "sandbox", "apply", "--force", name), "at least 8")

	f.startBatch("--name", name, "--task", "touch one", "touch two", "true").exits(0)
	Contains(t, f.cli(1, "sandbox", "diff", name), "is a batch", name+"-")
	Contains(t, f.cli(0, "sandbox", "discard", name), "discarded the pending work of "+name+"-1", name+"-2", f.dir)
	Contains(t, f.cli(1, "sandbox", "discard", name), "no task of the batch")
	Equal(t, "the tasks that are removed", f.sh(`parallel-cc sandbox kill --json "$1" | grep -c cleanedUp`, name), "3")
	Equal(t, "what is left", f.sh("parallel-cc sandbox list --ids"), other)
}

func TestAnExecInAPlainRunLosesNoWork(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		first := f.startUntilReady("echo ready; until [ -e f5 ]; do sleep 0.05; done", "--name", "box")
		j := f.startExec("set -e; " + defineCommit + "for i in $(seq 9999); do c f$i; echo $i; done")
		first.exits(0)
		Contains(f, j.exits(125).stderr.String(), "the sandbox has ended")
		committed := strings.Fields(j.stdout.String())
		Contains(f, f.sh("git log --format=%s")+"\n", "f"+committed[len(committed)-1]+"\n")
	})
}
