package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	. "parallel-cc/internal/test/testrig"
)

// endsOnFirstSignal runs parallel-cc with both output streams on a pipe that nobody reads. Once the pipe is full, it
// sends one signal, and checks that the program exits with that signal's code.
func (f *fixture) endsOnFirstSignal(sig syscall.Signal, args string) {
	f.Helper()
	r, w := pipe(f.T)
	// In a pipe of one page, any data means that a large write cannot finish.
	_, err := unix.FcntlInt(w.Fd(), unix.F_SETPIPE_SZ, unix.Getpagesize())
	Must(f, err)
	command := f.command(strings.Fields("parallel-cc " + args)...)
	command.Stdout = w
	command.Stderr = w
	j := f.start(command)
	Eventually(f, "the output of "+args, func() bool {
		unread, err := unix.IoctlGetInt(int(r.Fd()), unix.TIOCINQ)
		Must(f, err)
		return unread > 0 || j.hasExited()
	})
	j.signal(sig)
	j.exits(128 + int(sig))
}

func TestOneSignalEndsACommandThatIsBlockedOnAFullPipe(t *testing.T) {
	f := newFixture(t)
	const script = "seq 100000 | tee large"
	f.runInSandbox(script, "--keep", "--name", "k", "--no-apply")
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT} {
		f.endsOnFirstSignal(sig, "sandbox logs -n all k")
	}
	f.endsOnFirstSignal(syscall.SIGTERM, "sandbox logs -n all --follow k")
	f.endsOnFirstSignal(syscall.SIGTERM, "sandbox logs --json k")
	f.endsOnFirstSignal(syscall.SIGTERM, "sandbox cp k:large -")
	f.endsOnFirstSignal(syscall.SIGTERM, "sandbox diff k")
	f.endsOnFirstSignal(syscall.SIGTERM, "sandbox diff --json k")

	// For a run that has ended, git writes the patch while the command holds the session.
	f.runInSandbox(script, "--name", "ended", "--no-apply")
	f.endsOnFirstSignal(syscall.SIGTERM, "sandbox diff ended")
	Contains(t, f.cli(0, "sandbox", "diff", "--stat", "ended"), "large")
	f.cli(0, "sandbox", "discard", "ended")
	f.cli(0, "sandbox", "kill", "k")
}

func TestARepeatedSignalEndsABatchThatIsBlockedOnAFullPipe(t *testing.T) {
	f := newFixture(t)
	r, w := pipe(t)
	capacity, err := unix.FcntlInt(w.Fd(), unix.F_SETPIPE_SZ, unix.Getpagesize())
	Must(t, err)
	_, err = w.Write(make([]byte, capacity))
	Must(t, err)
	defer r.Close()
	command := f.command("parallel-cc", "sandbox-run", "--multi", "--exec", "--task", "yes")
	command.Stdout = w
	command.Stderr = w
	j := f.start(command)
	Eventually(t, "the task's directory", func() bool { return f.sh("ls -d parallel-results/task-1 2>/dev/null || :") != "" })
	j.signal(syscall.SIGINT)
	time.Sleep(time.Second) // A signal that came sooner could count as a copy of the first.
	j.signal(syscall.SIGINT)
	j.exits(130)
	f.cli(0, "sandbox", "prune")
	f.discardAll()
}
