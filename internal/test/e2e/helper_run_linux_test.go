package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"parallel-cc/internal/fsutil"
	. "parallel-cc/internal/test/testrig"
)

// idleLoop is a script that prints "ready" and never ends. It sleeps in short steps, because a shell runs its traps
// only between commands.
const idleLoop = "echo ready; while :; do sleep 0.1; done"

// exitZeroOnSignal is a script that does half of its work, prints "ready", and exits with 0 on TERM, HUP or INT.
const exitZeroOnSignal = "trap 'exit 0' TERM HUP INT; echo $RANDOM$RANDOM >>half; echo ready; while :; do sleep 0.1; done"

// findSecrets is a script that lists the files in which it can read the word SECRET.
const findSecrets = `find . -name .git -prune -o -type f -print | sort | xargs grep -l SECRET || true`

// sandboxCommand returns the unstarted command `sandbox-run --provider docker FLAGS -- sh -c SCRIPT`.
func (f *fixture) sandboxCommand(script string, flags ...string) *exec.Cmd {
	words := append([]string{"parallel-cc", "sandbox-run", "--provider", "docker"}, flags...)
	return f.command(append(words, "--", "sh", "-c", script)...)
}

// runInSandbox runs a script in a Docker sandbox, and returns its trimmed stdout. The script must succeed.
func (f *fixture) runInSandbox(script string, flags ...string) string {
	f.Helper()
	return Output(f, f.sandboxCommand("set -e; "+script, flags...))
}

// runQuietly runs a script in a Docker sandbox, and returns the script's trimmed stdout and stderr. The script must
// succeed, and parallel-cc must print nothing of its own.
func (f *fixture) runQuietly(script string, flags ...string) string {
	f.Helper()
	j := f.start(f.sandboxCommand("exec 2>&1; set -e; "+script, flags...)).exits(0)
	Equal(f, "parallel-cc's stderr", j.stderr.String(), "")
	return strings.TrimSpace(j.stdout.String())
}

// runForWarnings runs a script in a Docker sandbox, and returns only the messages of parallel-cc. The script must
// succeed.
func (f *fixture) runForWarnings(script string) string {
	f.Helper()
	return f.start(f.sandboxCommand("exec 2>&1; set -e; " + script)).exits(0).stderr.String()
}

// startUntilReady starts a script in a Docker sandbox, and waits for the script to print "ready".
func (f *fixture) startUntilReady(script string, flags ...string) *job {
	f.Helper()
	j := f.start(f.sandboxCommand(script, flags...))
	j.stdout.WaitFor(f, "ready")
	return j
}

// startPaused runs the script before in a Docker sandbox, and returns while the sandbox waits. Calling resume runs the
// script after, checks that the run succeeds, and returns the messages of parallel-cc.
func (f *fixture) startPaused(before, after string, flags ...string) (j *job, resume func() string) {
	f.Helper()
	command := f.sandboxCommand("exec 2>&1; set -e; "+before+"; echo ready; read -r line || true; "+after, flags...)
	r, w := pipe(f.T)
	command.Stdin = r
	j = f.start(command)
	j.stdout.WaitFor(f, "ready")
	return j, func() string {
		f.Helper()
		Must(f, w.Close())
		return j.exits(0).stderr.String()
	}
}

// startRun starts a script in a sandbox of whichever provider is configured.
func (f *fixture) startRun(script string, flags ...string) *job {
	f.Helper()
	words := append([]string{"parallel-cc", "sandbox-run"}, flags...)
	return f.start(f.command(append(words, "--", "sh", "-c", script)...))
}

// runForOutput runs a script with the configured provider, and returns the script's output followed by the messages of
// parallel-cc. The script must succeed.
func (f *fixture) runForOutput(script string, flags ...string) string {
	f.Helper()
	j := f.startRun("exec 2>&1; "+script, flags...).exits(0)
	return strings.TrimSpace(j.stdout.String() + j.stderr.String())
}

// startWithPendingCommit starts a run with the configured provider. It returns once the sandbox has made the commit
// "work", which the host does not have yet.
func (f *fixture) startWithPendingCommit(flags ...string) *job {
	f.Helper()
	j := f.startRun("echo work >work; git add work; git commit -qm work; echo ready; sleep 600", flags...)
	j.stdout.WaitFor(f, "ready")
	return j
}

// hostToolFlags returns the flags that give a sandbox this machine's curl, ssh, npm, pip and go.
func hostToolFlags(t *testing.T) []string {
	t.Helper()
	for _, file := range []string{"/usr/bin/curl", "/usr/bin/ssh", "/usr/bin/npm", "/usr/lib/python3/dist-packages/pip"} {
		Require(t, fsutil.Exists(file), file)
	}
	goRoot := Output(t, exec.Command("go", "env", "GOROOT"))
	return []string{"--mount", "/usr:/usr", "--mount", goRoot + ":/opt/go", "-e", "PATH=/usr/bin:/bin:/opt/go/bin"}
}
