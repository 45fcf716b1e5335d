package providertest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

func testStreams(s suite) {
	input := randomBytes(9 << 20) // This fills the tunnel's flow-control window several times.
	var stdout, stderr bytes.Buffer
	command := shell("tee /dev/stderr")
	command.Stdin = bytes.NewReader(input)
	command.Stdout = &stdout
	command.Stderr = &stderr
	testrig.Equal(s, "exit code", s.wait(s.createAndConnect().Start(s.ctx, command)).Code, 0)
	testrig.Equal(s, "stdout is the input", bytes.Equal(stdout.Bytes(), input), true)
	testrig.Equal(s, "stderr is the input", bytes.Equal(stderr.Bytes(), input), true)
}

func testMergedStreams(s suite) {
	box := s.createAndConnect()
	s.expectOutput(box, "for i in $(seq 500); do echo o; echo e >&2; done", strings.Repeat("o\ne\n", 500))
}

// testSingleBytes imitates typing, on the first tunnel and on a later one. Each byte must arrive
// without waiting for the next, even the bytes that an engine takes for its detach keys.
func testSingleBytes(s suite) {
	id := s.create().ID
	for _, box := range []*client.Client{s.connect(id), s.connect(id)} {
		stdin, keyboard := io.Pipe()
		command := shell("echo ready; cat")
		command.Stdin = stdin
		process, output := s.startUntilReady(s.ctx, box, command)
		const typed = "\x10\x11\x1e\x1f\x00x"
		for i := range len(typed) {
			_, err := io.WriteString(keyboard, typed[i:i+1])
			testrig.Must(s, err)
			output.WaitFor(s, "ready\n"+typed[:i+1])
		}
		testrig.Must(s, keyboard.Close())
		testrig.Equal(s, "exit code", s.wait(process).Code, 0)
	}
}

func testArguments(s suite) {
	const odd = "a b\n$(id) '\xff\xfe\" *"
	var output testrig.Buffer
	s.wait(s.createAndConnect().Start(s.ctx, client.Command{
		Args:       []string{"sh", "-c", `printf '%s|' "$1" "$2" "$ODD" "$FILL" "$PWD" "$(umask)"`, "sh", odd, ""},
		Env:        []string{"ODD=first", "ODD=" + odd},
		DefaultEnv: []string{"ODD=no", "FILL=yes"},
		Dir:        "/etc",
		Umask:      0o027,
		Stdout:     &output,
	}))
	testrig.Equal(s, "output", output.String(), odd+"||"+odd+"|yes|/etc|0027|")
}

func testExitCodes(s suite) {
	box := s.createAndConnect()
	for script, want := range map[string]tunnel.Exit{
		"true":       {},
		"exit 137":   {Code: 137},
		"exit 255":   {Code: 255},
		"kill -9 $$": {Code: 137, Signal: tunnel.SIGKILL},
	} {
		_, exit := s.run(box, script)
		testrig.Equal(s, script, exit, want)
	}
	for program, want := range map[string]tunnel.Reason{
		"no-such-program": tunnel.NotFound,
		"/no/such":        tunnel.NotFound,
		"":                tunnel.NotFound,
		"/etc/passwd":     tunnel.NotExecutable,
		"/etc":            tunnel.NotExecutable,
	} {
		_, err := box.Execute(s.ctx, client.Command{Args: []string{program}})
		if failure, ok := errors.AsType[*tunnel.Failure](err); !ok || failure.Reason != want {
			s.Errorf("%q gave %v, want %s", program, err, want)
		}
	}
}

func testSignals(s suite) {
	// The inner shell gets the signal only if it is sent to the whole process group.
	const script = `trap : TERM
		sh -c 'trap "echo inner; exit 7" TERM; echo ready; while :; do sleep 0.1; done' 2>/dev/null; exit $?`
	process, output := s.startUntilReady(s.ctx, s.createAndConnect(), shell(script))
	process.Signal(tunnel.SIGTSTP)
	select {
	case <-process.Stopped():
	case <-s.ctx.Done():
		s.Fatal("TSTP did not stop the command")
	}
	process.Signal(tunnel.SIGTERM)
	testrig.Equal(s, "exit code", s.wait(process).Code, 7)
	testrig.Equal(s, "output", output.String(), "ready\ninner\n")
}

func testTimeout(s suite) {
	command := client.Command{Args: []string{"sleep", "600"}, Timeout: 100 * time.Millisecond}
	exit := s.wait(s.createAndConnect().Start(s.ctx, command))
	testrig.Equal(s, "exit", exit, tunnel.Exit{Code: 143, Signal: tunnel.SIGTERM, TimedOut: true})
}

func testTerminal(s suite) {
	command := shell(`trap 'stty size; exit' WINCH; stty size; echo ready >/dev/tty; while :; do sleep 0.1; done`)
	command.Terminal = &tunnel.Terminal{Size: tunnel.Size{Rows: 11, Cols: 22}}
	process, output := s.startUntilReady(s.ctx, s.createAndConnect(), command)
	process.Resize(tunnel.Size{Rows: 33, Cols: 44})
	s.wait(process)
	testrig.Equal(s, "output", output.String(), "11 22\r\nready\r\n33 44\r\n")
}

func testCancelledCommand(s suite) {
	box := s.createAndConnect()
	ctx, cancel := context.WithCancel(s.ctx)
	process, _ := s.startUntilReady(ctx, box, shell(daemonScript))
	cancel()
	if _, err := process.Wait(); !errors.Is(err, context.Canceled) {
		s.Errorf("a cancelled command ended with %v", err)
	}
	s.awaitSleepsEnded(box)
}

// testHostileWorkload checks that a command cannot end, stop or inspect the guest.
func testHostileWorkload(s suite) {
	id := s.create(func(spec *provider.Spec) { spec.WorkspaceVolume = s.Provider.Capabilities().Remote }).ID
	box := s.connect(id)
	const sendEverySignal = `for n in $(seq 1 64); do
		case $n in 9|19|32|33|34) ;; *) kill -$n $PPID;; esac; kill -$n 1 2>/dev/null
	done; echo alive`
	s.expectOutput(box, sendEverySignal, "alive\n")
	s.expectOutput(box, `kill -STOP $PPID; echo alive`, "alive\n")
	s.expectOutput(box, `cat /proc/1/environ /proc/$PPID/environ >/dev/null 2>&1 || echo closed`, "closed\n")
	if s.Provider.Capabilities().Remote {
		// A process in the sandbox relays the tunnel, so a command can kill that. The files must survive.
		_, err := box.Execute(s.ctx, shell("echo work >/workspace/f; kill -9 -1; sleep 600"))
		if !errors.Is(err, client.ErrLost) {
			s.Errorf("a command that killed its tunnel ended with %v", err)
		}
		s.expectOutput(s.connect(id), "cat /workspace/f", "work\n")
		return
	}
	output, exit := s.run(box, `sleep 0.2; kill -9 -1; echo alive; exit 3`)
	testrig.Equal(s, "output", output, "alive\n")
	testrig.Equal(s, "exit code", exit.Code, 3)
}
