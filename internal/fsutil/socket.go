package fsutil

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
)

// WithSocket calls use with the address of the Unix socket called name in dir.
//
// An address has room for only 108 bytes, so on Linux it refers to dir through a descriptor in /proc. That address is
// valid only during the call, and so a listener must not unlink it when the listener closes.
func WithSocket(dir, name string, use func(*net.UnixAddr) error) error {
	if runtime.GOOS != "linux" {
		return use(&net.UnixAddr{Net: "unix", Name: filepath.Join(dir, name)})
	}
	handle, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer handle.Close()
	return use(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", handle.Fd(), name)})
}
