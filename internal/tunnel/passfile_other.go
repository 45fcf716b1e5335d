//go:build !linux

package tunnel

import (
	"errors"
	"net"
	"os"
	"syscall"
)

// SendFile fails. Descriptors are passed only where a sandbox shares the host's kernel.
func SendFile(*net.UnixConn, syscall.Conn) error { return errors.ErrUnsupported }

// ReceiveFile fails, as SendFile does.
func ReceiveFile(*net.UnixConn) (*os.File, error) { return nil, errors.ErrUnsupported }
