package testrig

import (
	"fmt"
	"syscall"
	"testing"
)

// RefusingAddress returns a loopback address that refuses every connection. The port is bound but not listening, so
// no other test can take it.
func RefusingAddress(t testing.TB) string {
	t.Helper()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	Must(t, err)
	t.Cleanup(func() { _ = syscall.Close(socket) })
	Must(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	Must(t, err)
	return fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
}
