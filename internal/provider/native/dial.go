//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"parallel-cc/internal/provider"
)

// Dial implements provider.Provider.
func (p *Provider) Dial(ctx context.Context, id provider.ID) (io.ReadWriteCloser, error) {
	dir, err := p.dirOf(id)
	if err != nil {
		return nil, err
	}
	bwrap := p.processOf(id)
	if bwrap == nil {
		return dir.dial()
	}
	if !bwrap.isStarted() {
		return p.start(ctx, id, bwrap)
	}
	if first := bwrap.unclaimed.Swap(nil); first != nil {
		return *first, nil
	}
	return dir.dial()
}

// firstConn is the connection of a sandbox's first tunnel. If bubblewrap fails to start the sandbox,
// Read returns the cause instead of io.EOF.
type firstConn struct {
	// This is not a plain net.Conn, because the tunnel passes output sockets through its WriteMsgUnix.
	*net.UnixConn
	bwrap *process
	// diagnose turns bubblewrap's stderr into an error with a hint.
	diagnose func(stderr string) error
}

func (c *firstConn) Read(p []byte) (int, error) {
	n, err := c.UnixConn.Read(p)
	if err == nil || errors.Is(err, net.ErrClosed) {
		return n, err
	}
	// The connection can end before bubblewrap has finished writing its error.
	select {
	case <-c.bwrap.exited:
	case <-time.After(time.Second):
	}
	if stderr := c.bwrap.stderr(); stderr != "" {
		return n, c.diagnose(stderr)
	}
	return n, io.EOF
}
