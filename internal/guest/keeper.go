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
func keep(pid int, send func(report) error) error {
	for {
		var status unix.WaitStatus
		child, err := unix.Wait4(-1, &status, unix.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case errors.Is(err, syscall.ECHILD):
			return nil
		case err != nil:
			return err
		case child == pid:
			_ = send(report{Status: status}) // the orphans need reaping even if init has left
			if !status.Stopped() {
				pid = 0
			}
		}
	}
}
