package providertest

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

func testStreams(s suite) {
	input := noise(9 << 20) // several windows of flow control
	var stdout, stderr bytes.Buffer
	command := shell("tee /dev/stderr")
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(input), &stdout, &stderr
	testrig.Equal(s, "exit code", s.wait(s.start().Start(s.ctx, command)).Code, 0)
	testrig.Equal(s, "stdout is the input", bytes.Equal(stdout.Bytes(), input), true)
	testrig.Equal(s, "stderr is the input", bytes.Equal(stderr.Bytes(), input), true)
}

func testMergedStreams(s suite) {
	s.expect(s.start(), "for i in $(seq 500); do echo o; echo e >&2; done", strings.Repeat("o\ne\n", 500))
}

// testSingleBytes is typing: each byte must arrive by itself, detach keys too.
func testSingleBytes(s suite) {
	id := s.create().ID
	for _, box := range []*client.Sandbox{s.connect(id), s.connect(id)} {
		keys, typist := io.Pipe()
		command := shell("echo ready; cat")
		command.Stdin = keys
		process, output := s.begin(s.ctx, box, command)
		for typed, i := "\x10\x11\x1e\x1f\x00x", 1; i <= len(typed); i++ {
			_, err := io.WriteString(typist, typed[i-1:i])
			testrig.Must(s, err)
			output.Await(s, "ready\n"+typed[:i])
		}
		testrig.Must(s, typist.Close())
		testrig.Equal(s, "exit code", s.wait(process).Code, 0)
	}
}

func testArguments(s suite) {
	const odd = "a b\n$(id) '\xff\xfe\" *"
	var output testrig.Buffer
	s.wait(s.start().Start(s.ctx, client.Command{
		Args: []string{"sh", "-c", `printf '%s|' "$1" "$2" "$ODD" "$FILL" "$PWD" "$(umask)"`, "sh", odd, ""},
		Env:  []string{"ODD=first", "ODD=" + odd}, DefaultEnv: []string{"ODD=no", "FILL=yes"},
		Dir: "/etc", Umask: 0o027, Stdout: &output,
	}))
	testrig.Equal(s, "output", output.String(), odd+"||"+odd+"|yes|/etc|0027|")
}

func testExitCodes(s suite) {
	box := s.start()
	for script, want := range map[string]tunnel.Exit{
		"true": {}, "exit 137": {Code: 137}, "exit 255": {Code: 255}, "kill -9 $$": {Code: 137, Signal: tunnel.SIGKILL},
	} {
		_, exit := s.run(box, script)
		testrig.Equal(s, script, exit, want)
	}
	for program, want := range map[string]tunnel.Reason{
		"no-such-program": tunnel.NotFound, "/no/such": tunnel.NotFound, "": tunnel.NotFound,
		"/etc/passwd": tunnel.NotExecutable, "/etc": tunnel.NotExecutable,
	} {
		_, err := box.Execute(s.ctx, client.Command{Args: []string{program}})
		if failure, ok := errors.AsType[*tunnel.Failure](err); !ok || failure.Reason != want {
			s.Errorf("%q gave %v, want %s", program, err, want)
		}
	}
}

func testSignals(s suite) {
	// The inner shell is reached only if the whole group is signalled.
	process, output := s.begin(s.ctx, s.start(), shell(
		`trap : TERM; sh -c 'trap "echo inner; exit 7" TERM; echo ready; while :; do sleep 0.1; done' 2>/dev/null; exit $?`))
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
	exit := s.wait(s.start().Start(s.ctx, client.Command{Args: []string{"sleep", "600"}, Timeout: 100 * time.Millisecond}))
	testrig.Equal(s, "exit", exit, tunnel.Exit{Code: 143, Signal: tunnel.SIGTERM, TimedOut: true})
}

func testTerminal(s suite) {
	command := shell(`trap 'stty size; exit' WINCH; stty size; echo ready >/dev/tty; while :; do sleep 0.1; done`)
	command.Terminal = &tunnel.Terminal{Size: tunnel.Size{Rows: 11, Cols: 22}}
	process, output := s.begin(s.ctx, s.start(), command)
	process.Resize(tunnel.Size{Rows: 33, Cols: 44})
	s.wait(process)
	testrig.Equal(s, "output", output.String(), "11 22\r\nready\r\n33 44\r\n")
}

func testBindMounts(s suite) {
	if !s.Provider.Capabilities().BindMounts {
		s.Skip("the back end has no bind mounts")
	}
	checkout, data := testrig.TempDir(s), testrig.TempDir(s)
	testrig.Write(s, data+"/given", "from the host\n")
	testrig.Write(s, checkout+"/covered/secret", "")
	box := s.start(func(spec *provider.Spec) {
		spec.Mounts = []provider.Mount{
			{Source: checkout, Target: provider.WorkspaceDir, Writable: true},
			{Source: data, Target: "/data"},
			{Target: provider.WorkspaceDir + "/covered"},
		}
	})
	s.expect(box, "cp /data/given /workspace/made; ls -A /workspace/covered; touch /data/x 2>/dev/null || echo read-only", "read-only\n")
	testrig.Equal(s, "the file made inside", testrig.Read(s, checkout+"/made"), "from the host\n")
	made, err := os.Stat(checkout + "/made")
	testrig.Must(s, err)
	mine, err := os.Stat(checkout)
	testrig.Must(s, err)
	testrig.Equal(s, "it is ours", fsutil.SameOwner(made, mine), true)
}
