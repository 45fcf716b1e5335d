package e2e

import (
	"strings"

	. "parallel-cc/internal/test/testrig"
)

// createKept creates a kept sandbox named box, and runs nothing in it. The other helpers in this file address that
// sandbox.
func (f *fixture) createKept(flags ...string) {
	f.Helper()
	f.killAllOnCleanup()
	f.cli(0, append([]string{"sandbox-run", "--keep", "--name", "box"}, flags...)...)
}

// runDetached starts a script as a detached run named box.
func (f *fixture) runDetached(script string, flags ...string) sessionReport {
	f.Helper()
	f.killAllOnCleanup()
	args := append([]string{"sandbox-run", "--detach", "--name", "box", "--json"}, flags...)
	return f.cliReport(append(args, "--", "sh", "-c", script)...)
}

// startExec starts a script in box with `sandbox exec`.
func (f *fixture) startExec(script string, flags ...string) *job {
	f.Helper()
	words := append([]string{"parallel-cc", "sandbox", "exec", "box"}, flags...)
	return f.start(f.command(append(words, "--", "sh", "-c", script)...))
}

// exec runs a script in box, and returns the script's trimmed stdout and stderr. The script must succeed, and
// parallel-cc must print nothing of its own.
func (f *fixture) exec(script string, flags ...string) string {
	f.Helper()
	j := f.startExec("exec 2>&1; set -e; "+script, flags...).exits(0)
	Equal(f, "parallel-cc's stderr", j.stderr.String(), "")
	return strings.TrimSpace(j.stdout.String())
}

// refusedExec checks that `sandbox exec` refuses to run a command in box, and returns the error message.
func (f *fixture) refusedExec(flags ...string) string {
	f.Helper()
	j := f.startExec("echo ran", flags...).exits(125)
	Equal(f, "the output of a refused command", j.stdout.String(), "")
	return j.stderr.String()
}

// status returns the status of box.
func (f *fixture) status() sessionReport { return f.cliReport("sandbox", "status", "--json", "box") }

// storedEndStatus returns how the command of box ended, according to `sandbox status`.
func (f *fixture) storedEndStatus() endStatus {
	f.Helper()
	return f.start(f.command("parallel-cc", "sandbox", "status", "--json", "box")).exits(0).endStatus()
}

// awaitState waits until box is in the given state and has no owner process.
func (f *fixture) awaitState(state string) {
	f.Helper()
	Eventually(f, "the state "+state, func() bool {
		status := f.status()
		return status.State == state && status.PID == 0
	})
}

// awaitLog waits until the log of box contains text.
func (f *fixture) awaitLog(text string) {
	f.Helper()
	Eventually(f, "the log to have "+text, func() bool { return strings.Contains(f.cli(0, "sandbox", "logs", "box"), text) })
}

// killAndCheck kills box, and checks that no container, session, log or pin remains.
func (f *fixture) killAndCheck() {
	f.Helper()
	Equal(f, "cleaned up", f.cliReport("sandbox", "kill", "--json", "box").CleanedUp, true)
	f.assertNoLeftovers()
	Equal(f, "logs and pins", f.sh("ls ~/.parallel-cc/logs; git for-each-ref refs/parallel-cc/pins"), "")
}

// killAllOnCleanup kills every session when the test ends, so that a failed test leaves nothing running.
func (f *fixture) killAllOnCleanup() {
	f.Cleanup(func() {
		for _, id := range f.sessions() {
			_ = f.command("parallel-cc", "sandbox", "kill", string(id)).Run()
		}
	})
}
