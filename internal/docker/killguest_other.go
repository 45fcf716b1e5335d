//go:build !linux

package docker

import "net"

// killGuest always fails, because only on Linux can a container share the host's kernel.
func killGuest(*net.UnixConn) (exited bool) { return false }
