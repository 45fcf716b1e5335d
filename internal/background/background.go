// Package background lets a command go on without its terminal.
//
// The program starts itself again. The copy has the user's streams and job
// until it is under way, so that it can ask, fail and be interrupted as usual.
// Then it lets go of them, and the original exits.
package background

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"parallel-cc/internal/terminal"
)

const (
	variable = "PARALLEL_CC_IN_BACKGROUND"
	// underWay ends the copy's stdout, which is text.
	underWay = 0
)

// IsCopy reports, once, whether Start made this process. What we start is not.
func IsCopy() bool {
	defer func() { _ = os.Unsetenv(variable) }()
	return os.Getenv(variable) != ""
}

// Start runs the copy. It returns 0 once that has called Release, or else its exit code.
func Start(args []string, streams terminal.Streams) (code int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, fmt.Errorf("go into the background: %w", err)
	}
	command := exec.Command(self, args...) //nolint:noctx // it is to outlive us
	command.Args[0], command.Env, command.Stdin, command.Stderr = "parallel-cc", append(os.Environ(), variable+"=1"), streams.In, streams.Err
	command.SysProcAttr = attributes()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	defer signal.Stop(signals)
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return 0, fmt.Errorf("go into the background: %w", err)
	}
	go func() { // ends with the process
		if command.Process.Signal(<-signals) != nil {
			_ = command.Process.Kill() // Windows has no other signal
		}
	}()
	said, err := bufio.NewReader(stdout).ReadBytes(underWay)
	if err == nil {
		_, err = streams.Out.Write(said[:len(said)-1])
		return 0, err
	}
	_, _ = streams.Out.Write(said)
	if err = command.Wait(); !errors.As(err, new(*exec.ExitError)) {
		return 0, err
	}
	if status, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return command.ProcessState.ExitCode(), nil
}

// Release has Start return, after announce has written to stdout. The streams lead nowhere afterwards.
func Release(streams terminal.Streams, announce func(io.Writer)) {
	signal.Ignore(syscall.SIGPIPE) // the original may have been killed
	leaveSession()
	announce(streams.Out)
	_, _ = streams.Out.Write([]byte{underWay})
	dropStreams(streams)
}

// Spawn starts a copy of the program that has nothing to do with our terminal, and does not wait for it.
func Spawn(args, env []string, input []byte) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	command := exec.Command(self, args...) //nolint:noctx // it is to outlive us
	command.Args[0], command.Env, command.Dir, command.SysProcAttr = "parallel-cc", env, filepath.Dir(self), aloof()
	stdin, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	_, err = stdin.Write(input)
	return errors.Join(err, stdin.Close(), command.Process.Release())
}

// Abandon has a copy from Spawn let go of all that it has inherited.
func Abandon(streams terminal.Streams) { dropStreams(streams) }
