// Package background lets a command continue without its terminal.
//
// A Go program cannot fork, so the program starts itself again as a child process. The child shares the user's streams
// and shell job until its work has started, so that it can prompt, fail and be interrupted as usual. Then the child
// detaches from both, and the parent exits.
package background

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"parallel-cc/internal/terminal"
)

const (
	// childVariable is set in the environment of the child that Start creates.
	childVariable = "PARALLEL_CC_IN_BACKGROUND"
	// detachedMarker is the last byte of the stdout of a child that has detached. The rest of that output is text, so
	// it never contains this byte.
	detachedMarker = 0
)

// IsCopy reports whether this process is the child that Start created. It clears the variable that says so, in order
// that further processes do not inherit it, and so only the first call can return true.
func IsCopy() bool {
	isChild := os.Getenv(childVariable) != ""
	_ = os.Unsetenv(childVariable)
	return isChild
}

// Start runs this program again with args, and waits until the child has detached or exited. It returns 0 if the child
// detached, and otherwise the child's exit code.
func Start(args []string, streams terminal.Streams) (int, error) {
	child, err := selfCommand(args)
	if err != nil {
		return 0, fmt.Errorf("start the background process: %w", err)
	}
	child.Env = append(os.Environ(), childVariable+"=1")
	child.Stdin = streams.In
	child.Stderr = streams.Err
	child.SysProcAttr = attachedAttributes()

	// Signals are caught before the child starts, so that none can end this process without reaching the child.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	defer close(signals)
	defer signal.Stop(signals)

	stdout, err := child.StdoutPipe()
	if err != nil {
		return 0, fmt.Errorf("start the background process: %w", err)
	}
	if err := child.Start(); err != nil {
		return 0, fmt.Errorf("start the background process: %w", err)
	}
	go forwardFirstSignal(signals, child.Process)

	output, err := bufio.NewReader(stdout).ReadBytes(detachedMarker)
	if err != nil {
		// The child closed its stdout without detaching, which means that it is exiting.
		_, _ = streams.Out.Write(output)
		return waitForExitCode(child)
	}
	_, err = streams.Out.Write(output[:len(output)-1])
	return 0, err
}

// forwardFirstSignal sends the first signal that arrives to the child. It also returns when signals is closed.
func forwardFirstSignal(signals <-chan os.Signal, child *os.Process) {
	received, ok := <-signals
	if !ok {
		return
	}
	if err := child.Signal(received); err != nil {
		// Windows cannot deliver any signal except a kill.
		_ = child.Kill()
	}
}

// waitForExitCode returns the child's exit code as a shell would report it.
func waitForExitCode(child *exec.Cmd) (int, error) {
	err := child.Wait()
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return 0, err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return exit.ExitCode(), nil
}

// Release is called in the child to leave the terminal, and makes Start return in the parent. It first calls announce
// to write the last output that the user sees. The standard streams are disconnected afterwards.
func Release(streams terminal.Streams, announce func(io.Writer)) {
	// If the parent has been killed, writing to stdout must not kill the child too.
	signal.Ignore(syscall.SIGPIPE)
	leaveTerminalSession()
	announce(streams.Out)
	_, _ = streams.Out.Write([]byte{detachedMarker})
	closeInheritedFiles(streams)
}
