//go:build linux

package main

import (
	"errors"
	"io"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// The keeper is to one command what a login shell is to a job. It leads the
// session, because the kernel discards Ctrl-Z for a process group with no
// parent in its session. And it adopts the command's orphans, so the whole
// tree can be found even after a daemon has detached.
const keeperRole = "keeper"

// The descriptors that a keeper is started with.
const (
	keeperChannel = 3 + iota
	keeperStdin
	keeperStdout
	keeperStderr
)

// report is what a keeper tells init: first Pid or Failure, then each Status.
type report struct {
	Pid     int             `json:"pid,omitempty"`
	Failure *tunnel.Failure `json:"failure,omitempty"`
	Status  unix.WaitStatus `json:"status,omitempty"`
}

func runKeeper() error {
	// Opened first: /proc/self belongs to root once we are not dumpable.
	oomScore, _ := os.OpenFile("/proc/self/oom_score_adj", os.O_RDWR, 0)
	if err := survive(1); err != nil {
		return err
	}
	for fd := keeperChannel; fd <= keeperStderr; fd++ {
		unix.CloseOnExec(fd)
	}
	channel := os.NewFile(keeperChannel, "channel")
	send := func(r report) error { return tunnel.WriteFrame(channel, r, tunnel.MaxFrame) }

	spec, err := tunnel.ReadFrame[tunnel.Exec](channel, tunnel.MaxRequestFrame)
	if err != nil {
		return err
	}
	restore := offerToOOMKiller(oomScore)
	pid, err := spawn(spec)
	if err != nil {
		return send(report{Failure: asFailure(err)})
	}
	if err := send(report{Pid: pid}); err != nil {
		return err
	}
	restore()
	for fd := keeperStdin; fd <= keeperStderr; fd++ {
		_ = unix.Close(fd)
	}
	return keep(pid, send)
}

// offerToOOMKiller makes what is forked before restore the first choice of the
// OOM killer. Go runs no code between fork and exec, so the score is inherited.
func offerToOOMKiller(score *os.File) (restore func()) {
	original, err := io.ReadAll(score)
	if err != nil {
		return func() {} // not every runtime has the file
	}
	_, _ = score.WriteAt([]byte("1000"), 0)
	return func() { _, _ = score.WriteAt(original, 0) }
}

// keep reports the stops and the exit of pid, and reaps until no child is left.
// It reports before it reaps: were it killed between, the status would be lost.
func keep(pid int, send func(report) error) error {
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
		status, consume := child.waitStatus(), unix.WSTOPPED
		if int(child.pid) == pid {
			_ = send(report{Status: status}) // the orphans need reaping even if init has left
		}
		if !status.Stopped() {
			if consume = unix.WEXITED; int(child.pid) == pid {
				pid = 0
			}
		}
		_, _ = waitid(unix.P_PID, int(child.pid), consume|unix.WNOHANG)
	}
}

// childInfo is siginfo_t as waitid fills it on 64-bit Linux. x/sys hides these fields.
type childInfo struct {
	_, _, code, _, pid, _, status int32
	_                             [100]byte
}

func waitid(kind, id, options int) (info childInfo, err error) {
	err = unix.Waitid(kind, id, (*unix.Siginfo)(unsafe.Pointer(&info)), options, nil) //nolint:gosec // both are 128 bytes
	return info, err
}

func (c childInfo) waitStatus() unix.WaitStatus {
	const exited, killed, dumped = 1, 2, 3
	switch c.code {
	case exited:
		return unix.WaitStatus(c.status << 8)
	case killed, dumped:
		return unix.WaitStatus(c.status)
	}
	return unix.WaitStatus(c.status<<8 | 0x7f)
}
