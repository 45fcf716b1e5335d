package supervise

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// maxSplice is the most that one system call moves.
	maxSplice = 1 << 20
	// busyPipeSize is modest, because once a user's pipes add up to 64 MiB the kernel shrinks all their new ones.
	busyPipeSize = 256 << 10
)

// Splice implements tunnel.Splicer. It stops at any error, as it does if the output is not a pipe.
// The caller's next Write then reports the error, but only if there is more to write.
func (o *output) Splice(socket *os.File) int64 {
	if o.broken {
		return 0
	}
	source, sourceErr := socket.SyscallConn()
	destination, destinationErr := o.file.SyscallConn()
	if sourceErr != nil || destinationErr != nil {
		return 0
	}
	var total int64
	_ = destination.Control(func(pipeFD uintptr) {
		enlargePipe(pipeFD)
		_ = source.Read(func(socketFD uintptr) bool {
			n, err := spliceAvailable(int(pipeFD), int(socketFD))
			total += n
			return !errors.Is(err, unix.EAGAIN)
		})
	})
	return total
}

// enlargePipe tries to enlarge a pipe, so that its reader and writer wait for each other less often.
func enlargePipe(fd uintptr) {
	size, err := unix.FcntlInt(fd, unix.F_GETPIPE_SZ, 0)
	if err == nil && size < busyPipeSize {
		_, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, busyPipeSize)
	}
}

// spliceAvailable moves data from a non-blocking socket to a pipe, and waits
// while the pipe is full. It returns EAGAIN once the socket is empty, and nil at its end.
func spliceAvailable(pipe, socket int) (total int64, err error) {
	for {
		n, err := unix.Splice(socket, nil, pipe, nil, maxSplice, 0)
		switch {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.EAGAIN) && isReadable(socket):
			// Another process may have made the pipe non-blocking.
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(pipe), Events: unix.POLLOUT}}, -1)
		case err != nil || n == 0:
			return total, err
		default:
			total += int64(n) //nolint:unconvert // It is an int on 32-bit systems.
		}
	}
}

func isReadable(fd int) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return ready > 0
}
