//go:build linux

package main

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"parallel-cc/internal/guest/client"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func TestACommandGetsItsStreamsDirectoryAndEnvironment(t *testing.T) {
	t.Parallel()
	var stdout, stderr Buffer
	command := shell(`cat - a; echo "$NAME"; umask; echo problem >&2; exit 7`)
	command.Dir = newTree(t, map[string]string{"a": "file\n"})
	command.Env = []string{"NAME=value"}
	command.Umask = 0o027
	command.Stdin = strings.NewReader("input\n")
	command.Stdout = &stdout
	command.Stderr = &stderr

	exit, err := startInit(t).Execute(t.Context(), command)
	Must(t, err)
	Equal(t, "the exit code", exit.Code, 7)
	Equal(t, "stdout", stdout.String(), "input\nfile\nvalue\n0027\n")
	Equal(t, "stderr", stderr.String(), "problem\n")
}

func TestACommandThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	dir := newTree(t, map[string]string{"data": "", "script": "#!/missing/interpreter\n"})
	Must(t, os.Chmod(dir+"/script", 0o755))
	c := startInit(t)
	for _, test := range []struct {
		program string
		dir     string
		reason  tunnel.Reason
		message string
	}{
		{"no-such-program", dir, tunnel.NotFound, "command not found"},
		{"./missing", dir, tunnel.NotFound, "no such file"},
		{"./script", dir, tunnel.NotFound, `its interpreter "/missing/interpreter"`},
		{"./data", dir, tunnel.NotExecutable, "permission denied"},
		{dir, dir, tunnel.NotExecutable, "is a directory"},
		{"true", dir + "/missing", tunnel.BadDirectory, "cannot enter"},
	} {
		_, err := c.Execute(t.Context(), client.Command{Args: []string{test.program}, Dir: test.dir})
		assertFailure(t, err, test.reason, test.message)
	}
}

func TestLookPathPrefersAnExecutableFile(t *testing.T) {
	t.Parallel()
	dir := newTree(t, map[string]string{"a/tool/file": "", "b/tool": "", "c/tool": ""})
	Must(t, os.Chmod(dir+"/b/tool", 0o644))
	Must(t, os.Chmod(dir+"/c/tool", 0o755))
	for searchPath, want := range map[string]string{
		dir + "/a:" + dir + "/b:" + dir + "/c": dir + "/c/tool",
		dir + "/a:" + dir + "/b":               dir + "/b/tool",
	} {
		got, err := lookPath("tool", searchPath)
		Must(t, err)
		Equal(t, searchPath, got, want)
	}
}

func TestSignalsStopAndEndACommand(t *testing.T) {
	t.Parallel()
	process, pid := startSleeper(t, startInit(t))
	Must(t, syscall.Kill(pid, syscall.SIGSTOP))
	receive(t, "the stop", process.Stopped())

	process.Signal(tunnel.SIGTERM)
	exit, err := process.Wait()
	Must(t, err)
	Equal(t, "the signal", exit.Signal, tunnel.SIGTERM)
	Equal(t, "the exit code", exit.Code, 143)
}

func TestATimeoutEndsACommand(t *testing.T) {
	t.Parallel()
	command := client.Command{Args: []string{"sleep", "100"}, Timeout: time.Millisecond}
	exit, err := startInit(t).Execute(t.Context(), command)
	Must(t, err)
	Equal(t, "timed out", exit.TimedOut, true)
	Equal(t, "the signal", exit.Signal, tunnel.SIGTERM)
}

func TestTheExitCodeSurvivesTheDeathOfTheShim(t *testing.T) {
	t.Parallel()
	input, release := io.Pipe()
	defer release.Close()
	var stdout Buffer
	command := shell("echo $PPID; read line; exit 3")
	command.Stdin = input
	command.Stdout = &stdout
	process := startInit(t).Start(t.Context(), command)

	Must(t, syscall.Kill(awaitPid(t, &stdout), syscall.SIGKILL))
	Must(t, release.Close())
	exit, err := process.Wait()
	Must(t, err)
	Equal(t, "the exit code", exit.Code, 3)
}

func TestBackgroundProcessesAreKilledUnlessKept(t *testing.T) {
	t.Parallel()
	c := startInit(t)
	for _, keep := range []bool{false, true} {
		var stdout Buffer
		command := shell("sleep 100 >/dev/null 2>&1 & echo $!")
		command.KeepBackground = keep
		command.Stdout = &stdout
		_, err := c.Execute(t.Context(), command)
		Must(t, err)
		Equal(t, "the process runs", !hasExited(awaitPid(t, &stdout)), keep)
	}

	_, idle := c.IdleSince(t.Context())
	Equal(t, "idle with a background process", idle, false)
	Must(t, c.Lease(t.Context(), tunnel.Lease{KillProcesses: true}))
	_, idle = c.IdleSince(t.Context())
	Equal(t, "idle after every process was killed", idle, true)
}

func TestACommandCanHaveATerminal(t *testing.T) {
	t.Parallel()
	var stdout Buffer
	command := shell("stty size; cat")
	command.Terminal = &tunnel.Terminal{Size: tunnel.Size{Rows: 24, Cols: 81}}
	command.Stdin = strings.NewReader("no newline")
	command.Stdout = &stdout
	_, err := startInit(t).Execute(t.Context(), command)
	Must(t, err)
	Equal(t, "the output", stdout.String(), "24 81\r\nno newline")
}

func TestTheEndOfATerminalsInputIsTyped(t *testing.T) {
	t.Parallel()
	for input, want := range map[string]string{
		"":        "\x04",
		"line\n":  "line\n\x04",
		"partial": "partial\x04\x04",
		"\x03\n":  "(before Ctrl-C)\x03\n\x04",
	} {
		var terminal strings.Builder
		copyToTerminal(&terminal, strings.NewReader(input), func() { terminal.WriteString("(before Ctrl-C)") })
		Equal(t, "the keys", terminal.String(), want)
	}
}

func TestADaemonEndsWithItsCommand(t *testing.T) {
	t.Parallel()
	var stdout Buffer
	// The substitution returns once the daemon has left the command's process group.
	command := shell(`echo $(setsid sh -c 'echo $$; exec sleep 100 >/dev/null 2>&1' &)`)
	command.Stdout = &stdout
	_, err := startInit(t).Execute(t.Context(), command)
	Must(t, err)
	Equal(t, "the daemon has exited", hasExited(awaitPid(t, &stdout)), true)
}
