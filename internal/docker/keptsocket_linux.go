package docker

import (
	"cmp"
	"errors"
	"io"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// awaitData waits until conn has something to read, and leaves that unread.
func awaitData(conn *net.UnixConn, timeout time.Duration) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	if err := conn.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	var n int
	var peekErr error
	err = raw.Read(func(fd uintptr) (done bool) {
		n, _, peekErr = unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_PEEK)
		return !errors.Is(peekErr, unix.EAGAIN)
	})
	if err := cmp.Or(err, peekErr); err != nil {
		return err
	}
	if n == 0 {
		return io.EOF
	}
	return conn.SetReadDeadline(time.Time{})
}
