package e2e

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

// job is a host command that has been started.
type job struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr Buffer
	// done is closed when the command has ended.
	done chan struct{}
}

// start starts a command, and captures each output stream that is not redirected already. The command is killed when
// the test ends.
func (f *fixture) start(command *exec.Cmd) *job {
	f.Helper()
	j := &job{Cmd: command, t: f.T, done: make(chan struct{})}
	if command.Stdout == nil {
		command.Stdout = &j.stdout
	}
	if command.Stderr == nil {
		command.Stderr = &j.stderr
	}
	Must(f, command.Start())
	go func() {
		defer close(j.done)
		_ = command.Wait()
	}()
	f.Cleanup(func() {
		_ = command.Process.Kill()
		<-j.done
	})
	return j
}

// signal sends sig to the command's process.
func (j *job) signal(sig syscall.Signal) { Must(j.t, j.Process.Signal(sig)) }

// hasExited reports whether the command has ended, without waiting.
func (j *job) hasExited() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// exits waits for the command to end, and checks its exit code. The code -1 means that a signal killed the process.
func (j *job) exits(code int) *job {
	j.t.Helper()
	select {
	case <-j.done:
	case <-time.After(WaitTimeout):
		j.t.Fatalf("%s hangs\nstdout: %s\nstderr: %s", j.Cmd, &j.stdout, &j.stderr)
	}
	if j.ProcessState.ExitCode() != code {
		j.t.Errorf("%s: %s, want %d\nstdout: %s\nstderr: %s", j.Cmd, j.ProcessState, code, &j.stdout, &j.stderr)
	}
	return j
}

// waitFor waits until event is closed or receives a value. The test ends if the command exits first.
func (j *job) waitFor(event <-chan struct{}) {
	j.t.Helper()
	select {
	case <-event:
	case <-j.done:
		j.t.Fatalf("the command ended early\nstdout: %s\nstderr: %s", &j.stdout, &j.stderr)
	case <-time.After(WaitTimeout):
		j.t.Fatal("timed out waiting for the command to reach the expected point")
	}
}

// pipe returns a pipe whose ends are closed when the test ends.
func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	Must(t, err)
	t.Cleanup(func() {
		_ = r.Close()
		_ = w.Close()
	})
	return r, w
}
