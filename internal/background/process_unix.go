//go:build unix

package background

import (
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/terminal"
)

// attachedAttributes returns the attributes of a child that detaches later. Until then it stays in the shell's job.
func attachedAttributes() *syscall.SysProcAttr { return nil }

// detachedAttributes returns the attributes of a child that never has a controlling terminal.
func detachedAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func leaveTerminalSession() { _, _ = unix.Setsid() }

// closeInheritedFiles points the standard streams at /dev/null, and closes every other inherited descriptor. Otherwise
// a pipeline or a file lock of the user's would wait for this process to exit.
func closeInheritedFiles(terminal.Streams) {
	redirectStandardStreamsToNull()
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if fd > unix.Stderr && isInherited(fd) {
			_ = unix.Close(fd)
		}
	}
}

func redirectStandardStreamsToNull() {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	for _, fd := range []int{unix.Stdin, unix.Stdout, unix.Stderr} {
		_ = unix.Dup2(null, fd)
	}
	_ = unix.Close(null)
}

// isInherited reports whether a descriptor came from the parent. Go sets close-on-exec on all the files that it opens.
func isInherited(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}
