//go:build !linux

package docker

import (
	"net"
	"os"
)

// findGuestProcess finds none, because only on Linux can a container share the host's kernel.
func findGuestProcess(*net.UnixConn) *os.Process { return nil }
