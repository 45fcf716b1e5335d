//go:build !linux

package docker

import (
	"errors"
	"net"
	"time"
)

// Only on Linux can a container share the host's kernel.

func awaitData(*net.UnixConn, time.Duration) error { return errors.ErrUnsupported }
