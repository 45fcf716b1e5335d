//go:build linux

package main

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// shimVerb starts a shim, which is the parent of one command, as a login shell is the parent of a job.
//
// The shim leads the command's session, because the kernel discards Ctrl-Z for a process group that has no parent
// in its session. It also adopts the command's orphans, so that init can find them even after a daemon has detached.
const shimVerb = "keeper"

// These are the descriptors that a shim is started with.
const (
	shimSocketFD = 3 + iota
	commandStdinFD
	commandStdoutFD
	commandStderrFD
	// firstExtraFD is the first of one descriptor for each of tunnel.Exec.Descriptors.
	firstExtraFD
)

// shimReport is a message from a shim to init. The first has Pid or Failure. One with a Status follows
// for each stop and for the exit of the command. The last is sent once the command has been reaped, and has Childless.
type shimReport struct {
	Pid     int             `json:"pid,omitempty"`
	Failure *tunnel.Failure `json:"failure,omitempty"`
	Status  unix.WaitStatus `json:"status,omitempty"`
	// Childless means that the command has left no process behind.
	Childless bool `json:"childless,omitempty"`
}

// runShim reads one command from init and starts it. It returns when the command and all its descendants have ended.
func runShim() error {
	// This must come before hardenProcess, because /proc/self belongs to root once the process is not dumpable.
	oomScore, _ := os.OpenFile("/proc/self/oom_score_adj", os.O_RDWR, 0)
	if err := hardenProcess(1); err != nil {
		return err
	}
	socket := os.NewFile(shimSocketFD, "channel")
	send := func(report shimReport) error { return tunnel.WriteFrame(socket, report, tunnel.MaxFrame) }

	spec, err := tunnel.ReadFrame[tunnel.Exec](socket, tunnel.MaxRequestFrame)
	if err != nil {
		return err
	}
	lastFD := commandStderrFD + len(spec.Descriptors)
	for fd := shimSocketFD; fd <= lastFD; fd++ {
		unix.CloseOnExec(fd)
	}
	restoreOOMScore := raiseOOMScore(oomScore)
	pid, err := spawn(spec)
	if err != nil {
		return send(shimReport{Failure: asFailure(err)})
	}
	if err := send(shimReport{Pid: pid}); err != nil {
		return err
	}
	restoreOOMScore()
	for fd := commandStdinFD; fd <= lastFD; fd++ {
		_ = unix.Close(fd)
	}
	return reapChildren(pid, send)
}

// raiseOOMScore makes a child that is forked before restore the first choice of the OOM killer.
// Go cannot run code between fork and exec, so the child has to inherit the score from us.
func raiseOOMScore(score *os.File) (restore func()) {
	original, err := io.ReadAll(score)
	if err != nil {
		return func() {} // Some container runtimes do not have the file.
	}
	_, _ = score.WriteAt([]byte("1000"), 0)
	return func() { _, _ = score.WriteAt(original, 0) }
}

// reapChildren reaps until no child is left, and reports each stop and the exit of the command. It
// reports a status before it consumes it. If the shim is killed in between, init can then still collect it.
func reapChildren(commandPid int, send func(shimReport) error) error {
	for {
		child, err := waitid(unix.P_ALL, 0, unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT)
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case errors.Is(err, syscall.ECHILD):
			return nil
		case err != nil:
			return err
		}
		pid := int(child.pid)
		status := child.waitStatus()
		if pid == commandPid {
			_ = send(shimReport{Status: status}) // The orphans must be reaped even if init is not listening.
		}
		if status.Stopped() {
			_, _ = waitid(unix.P_PID, pid, unix.WSTOPPED|unix.WNOHANG)
			continue
		}
		_, _ = waitid(unix.P_PID, pid, unix.WEXITED|unix.WNOHANG)
		if pid == commandPid {
			commandPid = 0 // An orphan may reuse the pid.
			_ = send(shimReport{Childless: isChildless()})
		}
	}
}

func isChildless() bool {
	_, err := waitid(unix.P_ALL, 0, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL)
	return errors.Is(err, syscall.ECHILD)
}
