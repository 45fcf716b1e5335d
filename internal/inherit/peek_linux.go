package inherit

import (
	"cmp"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// peek is like Read for a pipe, but leaves the data in that pipe.
func peek(pipe *os.File, buffer []byte) (int, error) {
	var scratch [2]int
	if err := unix.Pipe2(scratch[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	defer unix.Close(scratch[0])
	defer unix.Close(scratch[1])
	raw, err := pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	var copied int64
	var teeErr error
	err = raw.Read(func(fd uintptr) (done bool) {
		for {
			copied, teeErr = unix.Tee(int(fd), scratch[1], len(buffer), 0)
			if !errors.Is(teeErr, unix.EINTR) {
				return !errors.Is(teeErr, unix.EAGAIN)
			}
		}
	})
	if err := cmp.Or(err, teeErr); err != nil {
		return 0, err
	}
	if copied == 0 {
		return 0, io.EOF
	}
	return unix.Read(scratch[0], buffer)
}

// discard removes up to count bytes that peek has returned. It does not wait, in case another reader has taken them.
func discard(pipe *os.File, count int64) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		available, _ := unix.IoctlGetUint32(int(fd), unix.TIOCINQ)
		_, _ = unix.Read(int(fd), make([]byte, min(count, int64(available))))
	})
}
