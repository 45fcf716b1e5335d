//go:build linux

package main

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// newPollableFile makes fd non-blocking, so that waiting on it takes no thread and Close interrupts the wait.
func newPollableFile(fd int, name string) *os.File {
	_ = unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), name)
}

// withFD calls use with the descriptor of a file or socket. Unlike File.Fd, it leaves the descriptor non-blocking.
func withFD(conn syscall.Conn, use func(fd int) error) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	if err := raw.Control(func(fd uintptr) { useErr = use(int(fd)) }); err != nil {
		return err
	}
	return useErr
}

// enlargePipe tries to enlarge a pipe, so that bulk data takes fewer context switches. The size is modest,
// because once a user's pipes add up to 64 MiB the kernel shrinks all their new ones, even on the host.
func enlargePipe(fd int) {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, 256<<10)
}
