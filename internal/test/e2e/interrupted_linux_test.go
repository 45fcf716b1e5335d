package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// An interrupted run must not commit, push or open a pull request, even though its command exits with 0.
func TestAnInterruptedRunDeliversNothing(t *testing.T) {
	f := newFixture(t)
	origin := f.startPushTarget()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT} {
		j := f.start(f.sandboxCommand(exitZeroOnSignal, "--git-live", "--json"))
		j.stderr.WaitFor(t, "ready")
		j.signal(sig)
		Equal(t, "the reason", j.exits(128+int(sig)).endStatus().EndReason, "interrupted")
	}

	c := f.onTerminal(f.sandboxCommand(exitZeroOnSignal, "--git-live"))
	c.expect("ready")
	c.press("\x03")
	c.exits(130)

	j := f.startUntilReady(exitZeroOnSignal, "--git-live", "--name", "box")
	f.cli(0, "sandbox", "kill", "box")
	Contains(t, j.exits(143).stderr.String(), "the sandbox was killed")

	origin.assertNothingDelivered()
	Equal(t, "the lines written", f.sh("wc -l <half"), "5")
	f.assertNoLeftovers()
}

func TestAPlainRunKeepsItsOwnExitCodeAfterASignal(t *testing.T) {
	f := newFixture(t)
	j := f.start(f.sandboxCommand(exitZeroOnSignal, "--json"))
	j.stderr.WaitFor(t, "ready")
	j.signal(syscall.SIGTERM)
	Equal(t, "the document", j.exits(0).endStatus(), endStatus{EndReason: "interrupted", Error: "the command was interrupted"})
}

func TestAStoppedDetachedRunDeliversNothing(t *testing.T) {
	f := newFixture(t)
	origin := f.startPushTarget()
	f.runDetached(exitZeroOnSignal, "--git-live", "--workspace", "copy")
	f.awaitLog("ready")
	f.cli(0, "sandbox", "hibernate", "box")
	f.awaitState("hibernated")
	stored := f.storedEndStatus()
	Equal(t, "after hibernate", stored.Status+" "+stored.EndReason, "STOPPED hibernated")
	Contains(t, f.cli(0, "sandbox", "list", "--status", "stopped"), "box", " stopped ")
	f.killAndCheck()

	f.runDetached(exitZeroOnSignal, "--git-live")
	f.awaitLog("ready")
	f.killAndCheck()
	origin.assertNothingDelivered()
}

func TestASignalDuringTeardownPreventsThePush(t *testing.T) {
	f := newFixture(t)
	origin := f.startPushTarget()
	removing := make(chan struct{}, 8)
	signalled := make(chan struct{})
	command := f.sandboxCommand("echo work >work; echo done", "--git-live", "--workspace", "copy")
	var output Buffer
	command.Stdout = &output
	command.Env = append(command.Env, "DOCKER_HOST="+FaultyProxy(t, f.host, func(request string) Fault {
		if strings.HasPrefix(request, "DELETE") && output.String() != "" {
			removing <- struct{}{}
			<-signalled
		}
		return FaultNone
	}))
	j := f.start(command)
	j.waitFor(removing)
	j.signal(syscall.SIGTERM)
	Eventually(t, "the signal to be delivered", func() bool {
		return strings.Contains(Read(t, fmt.Sprintf("/proc/%d/status", j.Process.Pid)), "ShdPnd:\t0000000000000000")
	})
	close(signalled)
	Contains(t, j.exits(143).stderr.String(), "interrupted", "not pushed")
	origin.assertNothingPushed()
}

func TestAnInterruptedTaskDeliversNothing(t *testing.T) {
	f := newFixture(t)
	f.killAllOnCleanup()
	origin := f.startPushTarget()
	j := f.startBatch("--json", "--git-live", "--task", exitZeroOnSignal)
	j.stderr.WaitFor(t, "[task-1] ready")
	j.signal(syscall.SIGINT)
	Equal(t, "after Ctrl-C", j.exits(130).batchResult().states(), "failed")

	j = f.startBatch("--json", "--git-live", "--resume", "--keep", "--name", "job")
	j.stderr.WaitFor(t, "[task-1] ready")
	f.cli(0, "sandbox", "hibernate", "job-1")
	task := j.exits(1).batchResult().Tasks[0]
	Equal(t, "after hibernate", fmt.Sprint(task.Status, ": ", task.Error), "failed: the sandbox was hibernated")
	origin.assertNothingDelivered()
}

func TestCommandFailsWhenItsSandboxIsStopped(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		reason, cause, stop string
		code                int
		flags               []string
	}{
		{"timeout", "reached its timeout", "", 124, []string{"--timeout", "8s"}},
		{"hibernated", "was hibernated", "hibernate", 143, nil},
		{"killed", "was killed", "kill", 143, nil},
	} {
		t.Run(c.reason, func(t *testing.T) {
			f := newFixture(t)
			f.killAllOnCleanup()
			first := f.startUntilReady(exitZeroOnSignal, append(c.flags, "--keep", "--name", "box")...)
			later := f.startExec(exitZeroOnSignal, "--json")
			later.stderr.WaitFor(t, "ready")
			if c.stop != "" {
				f.cli(0, "sandbox", c.stop, "box")
			}
			first.exits(c.code)
			e := later.exits(c.code).endStatus()
			Equal(t, "the document", fmt.Sprint(e.Success, " ", e.EndReason), "false "+c.reason)
			Contains(t, e.Error, c.cause)
		})
	}
}

func TestKillAbortsAPushInProgress(t *testing.T) {
	f := newFixture(t)
	origin := f.startPushTarget()
	pushing := make(chan struct{}, 8)
	abandoned := make(chan struct{}, 8)
	j := f.startUntilReady("echo ready; until [ -e work ]; do sleep 0.1; done; echo more >>a", "--git-live", "--name", "box")
	origin.beforePush.Store(new(func(r *http.Request) {
		pushing <- struct{}{}
		select {
		case <-r.Context().Done():
			abandoned <- struct{}{}
		case <-t.Context().Done():
		}
	}))
	f.sh("touch work")
	j.waitFor(pushing)
	f.cli(0, "sandbox", "kill", "box")
	Contains(t, j.exits(143).stderr.String(), "not pushed")
	Eventually(t, "git to close its connection", func() bool { return len(abandoned) > 0 })
	origin.assertNothingPushed()
	f.assertNoLeftovers()
}

// The exec's process is stopped from before the hibernation until after the resume, so it never sees the hibernated
// state.
func TestAnExecThatMissesAHibernationStillFails(t *testing.T) {
	f := newFixture(t)
	f.createKept()
	j := f.startExec(exitZeroOnSignal)
	j.stdout.WaitFor(t, "ready")
	j.signal(syscall.SIGSTOP)
	f.cli(0, "sandbox", "hibernate", "box")
	f.cli(0, "sandbox", "resume", "box")
	j.signal(syscall.SIGCONT)
	<-j.done
	Equal(t, "the exec succeeded", j.ProcessState.Success(), false)
}

// checkKillFailsExec kills box during an exec. The exec must fail, although its command exits with 0 on TERM.
func (f *fixture) checkKillFailsExec() {
	f.Helper()
	j := f.startExec(exitZeroOnSignal)
	j.stdout.WaitFor(f, "ready")
	f.cli(0, "sandbox", "kill", "box")
	Contains(f, j.exits(143).stderr.String(), "the sandbox was killed")
}

func TestStoppingFailsAnExecWithAnOldGuestAndOtherProviders(t *testing.T) {
	t.Parallel()
	t.Run("the first release's", func(t *testing.T) {
		f := newFixture(t)
		old := f.withProgram(BuildRelease(t, firstRelease))
		old.createKept("--timeout", "8s")
		Contains(t, f.startExec(exitZeroOnSignal).exits(124).stderr.String(), "reached its timeout")
		f.awaitState("exited")
		f.cli(0, "sandbox", "resume", "box")
		j := f.startExec(exitZeroOnSignal)
		j.stdout.WaitFor(t, "ready")
		f.cli(0, "sandbox", "hibernate", "box")
		Contains(t, j.exits(143).stderr.String(), "was hibernated")
		f.cli(0, "sandbox", "resume", "box")
		f.checkKillFailsExec()
	})
	t.Run("native", func(t *testing.T) {
		f := newFixture(t).useNative()
		f.createKept()
		f.checkKillFailsExec()
	})
	t.Run("e2b", func(t *testing.T) {
		f, _ := newE2BFixture(t)
		f.createKept()
		f.checkKillFailsExec()
	})
}
