//go:build unix

package terminal

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// hasSingleConsole is false because the streams of a Unix process can lead to different terminals.
const hasSingleConsole = false

// hasFileIdentity reports whether os.SameFile can tell a file from others, which on Unix it always can.
func hasFileIdentity(fs.FileInfo) bool { return true }

// enableEscapes does nothing, because Unix terminals always interpret escape sequences.
func enableEscapes(*os.File) (restore func()) { return func() {} }

// inCanonicalMode reports whether a terminal delivers its input a line at a time.
func inCanonicalMode(fd int) bool {
	mode, err := unix.IoctlGetTermios(fd, getTermios)
	return err != nil || mode.Lflag&unix.ICANON != 0
}

// waitForInput reports whether a terminal became readable before the timeout. It uses select, because poll does not
// work on macOS terminals.
func waitForInput(fd int, timeout time.Duration) bool {
	var readable unix.FdSet
	readable.Set(fd)
	timeval := unix.NsecToTimeval(timeout.Nanoseconds())
	n, err := unix.Select(fd+1, &readable, nil, nil, &timeval)
	return err == nil && n > 0
}

// tryLockRawMode takes the lock that allows one process of a job to make the terminal raw. It fails only if another
// process holds the lock: where locking is impossible, the caller goes ahead without a lock.
//
// The lock covers the byte of /dev/tty whose offset is the process group's id. So it needs no lock file, and the kernel
// releases it when this process dies.
func tryLockRawMode() (unlock func(), locked bool) {
	tty, err := openControllingTerminal(unix.O_RDWR)
	if err != nil {
		return func() {}, true
	}
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(processGroup()), Len: 1}
	err = unix.FcntlFlock(uintptr(tty), unix.F_SETLK, &lock)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		_ = unix.Close(tty)
		return nil, false
	}
	return func() { _ = unix.Close(tty) }, true
}

func openControllingTerminal(accessMode int) (int, error) {
	return unix.Open("/dev/tty", accessMode|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
}
