package e2e

import (
	"bufio"
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

func TestStreamsAreByteExactAndSeparate(t *testing.T) {
	f := newFixture(t)
	data := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{2}).Read(data)
	command := f.sandboxCommand(`cat; printf 'e\r\n\0' >&2`)
	command.Stdin = bytes.NewReader(data)
	j := f.start(command).exits(0)
	Equal(t, "stdout is stdin", j.stdout.String() == string(data), true)
	Equal(t, "stderr", j.stderr.String(), "e\r\n\x00")
	Equal(t, "bytes", f.sh(`printf 'a\0b' | parallel-cc sandbox-run -- wc -c`), "3")
}

func TestStdoutAndStderrKeepTheirOrderInOneFile(t *testing.T) {
	f := newFixture(t)
	const script = "for i in $(seq 1000); do echo o; echo e >&2; done"
	want := strings.TrimSpace(strings.Repeat("o\ne\n", 1000))
	Equal(t, "through a pipe", f.sh(`parallel-cc sandbox-run sh -c "$1" 2>&1`, script), want)
	Equal(t, "into a file", f.sh(`parallel-cc sandbox-run sh -c "$1" >../log 2>&1; cat ../log`, script), want)
}

func TestStreamsAreUnbuffered(t *testing.T) {
	f := newFixture(t)
	r, w := pipe(t)
	command := f.sandboxCommand(`printf 'name? '; read -r name; printf "hello $name" >&2; read -r more`)
	command.Stdin = r
	j := f.start(command)
	j.stdout.WaitFor(t, "name? ")
	_, err := io.WriteString(w, "you\n")
	Must(t, err)
	j.stderr.WaitFor(t, "hello you")
	Must(t, w.Close())
	j.exits(1)
}

func TestSilentStdinDoesNotDelayTheExit(t *testing.T) {
	f := newFixture(t)
	command := f.sandboxCommand("echo hi")
	command.Stdin, _ = pipe(t)
	Equal(t, "stdout", f.start(command).exits(0).stdout.String(), "hi\n")
	Equal(t, "with an endless stdin", f.sh("yes | parallel-cc sandbox-run echo hi"), "hi")
	Equal(t, "with an unreadable stdin", f.sh("parallel-cc sandbox-run cat <&-; parallel-cc sandbox-run cat 0>/dev/null; echo hi"), "hi")
	Equal(t, "with -n", f.sh("echo kept | { parallel-cc sandbox-run -n cat; echo and; cat; }"), "and\nkept")
}

// The engine's own streams drop any output that is still unread two seconds after the command exits.
func TestSlowReaderLosesNothing(t *testing.T) {
	f := newFixture(t)
	r, w := pipe(t)
	command := f.sandboxCommand("head -c 1500000 /dev/zero; touch written; (head -c 9000000 /dev/zero &)")
	command.Stdout = w
	j := f.start(command)
	Must(t, w.Close())
	Eventually(t, "the command to end", func() bool {
		_, err := os.Stat(f.dir + "/written")
		return err == nil
	})
	time.Sleep(3 * time.Second)
	n, err := io.Copy(io.Discard, r)
	Must(t, err)
	Equal(t, "bytes", n, 10500000)
	j.exits(0)
}

func TestStalledReaderBlocksTheCommand(t *testing.T) {
	f := newFixture(t)
	_, w := pipe(t)
	command := f.sandboxCommand("echo ready >&2; head -c 67108864 /dev/zero; echo buffered >&2", "--timeout", "3s")
	command.Stdout = w
	if stderr := f.start(command).exits(124).stderr.String(); strings.Contains(stderr, "buffered") {
		t.Error("64 MiB went somewhere, with nobody reading")
	}
	f.assertNoLeftovers()
}

func TestClosedStdoutEndsTheRun(t *testing.T) {
	f := newFixture(t)
	for _, script := range []string{"yes", "trap '' PIPE; while :; do echo y; done"} {
		r, w := pipe(t)
		command := f.sandboxCommand(script)
		command.Stdout = w
		j := f.start(command)
		line, err := bufio.NewReader(r).ReadString('\n')
		Must(t, err)
		Equal(t, "first line", line, "y\n")
		Must(t, r.Close())
		Equal(t, "stderr", j.exits(128+int(syscall.SIGPIPE)).stderr.String(), "")
		f.assertNoLeftovers()
	}
}

func TestACommandCanOutliveItsStderr(t *testing.T) {
	f := newFixture(t)
	r, w := pipe(t)
	Must(t, r.Close())
	command := f.sandboxCommand("trap '' PIPE; echo lost >&2; sleep 2; echo finished")
	command.Stderr = w
	Equal(t, "stdout", f.start(command).exits(0).stdout.String(), "finished\n")
}

func TestFullDiskIsNeverSuccess(t *testing.T) {
	f := newFixture(t)
	Contains(t, f.sh("parallel-cc sandbox-run echo hi 2>&1 >/dev/full || echo code $?"), "no space left", "code 125")
	f.assertNoLeftovers()
}

func TestBackgroundChildrenDoNotDelayTheExit(t *testing.T) {
	f := newFixture(t)
	Equal(t, "stdout", f.runInSandbox("sleep 600 & setsid sleep 600 & echo hi"), "hi")
	f.assertNoLeftovers()
}
