package docker

import (
	"context"
	"errors"
	"net"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// These errors of a connection have different values on each operating system.
const (
	errRefused = windows.WSAECONNREFUSED
	errReset   = windows.WSAECONNRESET
)

func dialPipe(ctx context.Context, address string) (net.Conn, error) {
	return winio.DialPipeContext(ctx, address)
}

func sharedGroups(string) []string { return nil }

func statDisk(string) (diskSpace, error) { return diskSpace{}, errors.ErrUnsupported }
