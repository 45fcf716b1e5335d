package supervise

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// maxSplice is the most that one system call moves.
	maxSplice = 1 << 20
	// minSplice is the least that is spliced. Each splice takes one of a pipe's few slots, however short it is, so
	// a few dozen lines would fill the pipe. Writes share a slot.
	minSplice = 4 << 10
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
	buffer := make([]byte, minSplice)
	_ = destination.Control(func(pipeFD uintptr) {
		enlargePipe(pipeFD)
		_ = source.Read(func(socketFD uintptr) bool {
			n, err := o.moveAvailable(int(pipeFD), int(socketFD), buffer)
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

// moveAvailable moves data from a non-blocking socket to the output's pipe, and waits
// while the pipe is full. It returns EAGAIN once the socket is empty, and nil at its end.
func (o *output) moveAvailable(pipe, socket int, buffer []byte) (total int64, err error) {
	for !o.broken {
		var n int
		if available, _ := unix.IoctlGetInt(socket, unix.SIOCINQ); available < minSplice {
			n, err = o.copyOnce(socket, buffer)
		} else {
			n, err = spliceOnce(pipe, socket)
		}
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || n == 0 {
			return total, err
		}
		total += int64(n)
	}
	return total, nil
}

func (o *output) copyOnce(socket int, buffer []byte) (int, error) {
	n, err := unix.Read(socket, buffer)
	if err != nil {
		return 0, err
	}
	return o.Write(buffer[:n])
}

// spliceOnce waits while the pipe is full, and returns EAGAIN only if the socket is empty.
func spliceOnce(pipe, socket int) (int, error) {
	for {
		n, err := unix.Splice(socket, nil, pipe, nil, maxSplice, 0)
		if !errors.Is(err, unix.EAGAIN) || !isReadable(socket) {
			return int(n), err
		}
		// Another process may have made the pipe non-blocking.
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(pipe), Events: unix.POLLOUT}}, -1)
	}
}

func isReadable(fd int) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return ready > 0
}
