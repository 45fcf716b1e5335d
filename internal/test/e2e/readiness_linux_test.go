package e2e

import (
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// startInTemplateSetup starts a run named box, and returns while its template's set-up is running. The sandbox becomes
// ready only once the file /tmp/go exists in it.
func (f *fixture) startInTemplateSetup(flags ...string) *job {
	f.Helper()
	f.killAllOnCleanup()
	f.createTemplate("slow", "--setup-commands", "echo begun; until [ -e /tmp/go ]; do sleep 0.1; done; echo prepared >/tmp/state")
	j := f.start(f.sandboxCommand("sleep 600", append([]string{"--name", "box", "--use-template", "slow"}, flags...)...))
	j.stderr.WaitFor(f, "begun")
	return j
}

func TestExecWaitsUntilTheSandboxIsReady(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.startInTemplateSetup("--keep", "--detach")
		Equal(f, "the state", f.status().State, "created")
		j := f.startExec("cp /tmp/state work")
		j.stderr.WaitFor(f, "waiting for sandbox")
		f.docker("exec", f.containers()[0], "touch", "/tmp/go")
		j.exits(0)
		Equal(f, "the work", f.sh("cat work"), "prepared")
		f.killAndCheck()
	})
}

func TestASandboxThatNeverBecameReadyRefusesCommands(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		owner := f.startInTemplateSetup("--keep")
		owner.signal(syscall.SIGKILL)
		owner.exits(-1)
		Contains(f, f.refusedExec(), "never became ready")
		for _, args := range [][]string{{"cp", "a", "box:copied"}, {"resume", "box"}, {"hibernate", "--pause", "box"}} {
			Contains(f, f.cli(1, append([]string{"sandbox"}, args...)...), "never became ready")
		}
		f.killAndCheck()
	})
}
