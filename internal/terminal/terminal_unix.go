//go:build unix

package terminal

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const consoleIsShared = false

func identifiable(fs.FileInfo) bool { return true }

func enableEscapes(*os.File) (undo func()) { return func() {} }

// inForeground is also true of a terminal that does not control us, since job
// control does not apply to that.
func inForeground(fd int) bool {
	group, err := foregroundGroup(fd)
	return err != nil || group == processGroup()
}

func foregroundGroup(fd int) (int, error) {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return int(int32(group)), err // the kernel fills in 32 bits
}

func processGroup() int {
	group, _ := unix.Getpgid(0)
	return group
}

func inLineMode(fd int) bool {
	mode, err := unix.IoctlGetTermios(fd, getTermios)
	return err != nil || mode.Lflag&unix.ICANON != 0
}

// waitForKeys uses select, because poll does not work on macOS terminals.
func waitForKeys(fd int, limit time.Duration) bool {
	var readable unix.FdSet
	readable.Set(fd)
	n, err := unix.Select(fd+1, &readable, nil, nil, new(unix.NsecToTimeval(limit.Nanoseconds())))
	return err == nil && n > 0
}

// claim takes the right to make this job's terminal raw, or returns nil. The
// lock is on the byte of /dev/tty that the process group numbers, so it needs no
// file of ours and ends with us. Where it cannot be had at all, we go without.
func claim() (release func()) {
	tty, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	release = func() { _ = unix.Close(tty) }
	err = unix.FcntlFlock(uintptr(tty), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: int64(processGroup()), Len: 1})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		release()
		return nil
	}
	return release
}
