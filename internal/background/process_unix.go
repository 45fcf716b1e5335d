//go:build unix

package background

import (
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/terminal"
)

func attributes() *syscall.SysProcAttr { return nil }

func aloof() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func leaveSession() { _, _ = unix.Setsid() }

// dropStreams also closes whatever else we inherited, for which a pipeline or a
// lock would wait. Go marks the files that it opened itself.
func dropStreams(terminal.Streams) {
	if null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0); err == nil {
		_, _, _, _ = unix.Dup2(null, 0), unix.Dup2(null, 1), unix.Dup2(null, 2), unix.Close(null)
	}
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
				_ = unix.Close(fd)
			}
		}
	}
}
