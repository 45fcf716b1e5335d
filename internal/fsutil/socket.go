package fsutil

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
)

// WithSocket calls use with the address of a socket in dir. On Linux that goes by
// way of /proc, because an address has room for only 108 bytes. So a listener
// must not unlink it when it closes.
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
