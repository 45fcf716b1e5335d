package docker

import (
	"context"
	"io"
	"net"
	"path/filepath"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// The engine relays a container's stdio through two processes, four kilobytes at a time, which is slow. So if the
// container shares the host's kernel, the guest connects to a direct socket: a Unix socket of the host that is
// mounted into the container. A guest that cannot connect to it falls back to stdio.

const (
	directSocketName = "host.sock"
	// directSocketPath is where a container has the direct socket.
	directSocketPath = provider.PrivateDir + "/" + directSocketName
	// directSocketMode lets a sandbox connect as any user. On the host, the private directory keeps other users out.
	directSocketMode = 0o666
	// stderrWait is how long a failed read from the direct socket waits for the guest's stderr to arrive.
	stderrWait = time.Second
)

// listenDirect creates a direct socket in a private directory, and returns its listener and its resolved path.
func listenDirect(dir string) (net.Listener, string, error) {
	dir, err := fsutil.Resolve(dir)
	if err != nil {
		return nil, "", err
	}
	listener, err := replaceSocket(dir, directSocketName, directSocketMode)
	if err != nil {
		return nil, "", err
	}
	return listener, filepath.Join(dir, directSocketName), nil
}

// acceptDirectOrStdio returns the guest's connection to listener, or stdio if the guest writes there first or ends.
// It closes listener, so that the sandbox's commands cannot connect to it later.
func acceptDirectOrStdio(ctx context.Context, stdio *stream, listener net.Listener) (io.ReadWriteCloser, error) {
	defer listener.Close()
	stdioReady := make(chan struct{})
	// This goroutine ends when stdio has output or ends.
	go func() {
		_ = stdio.awaitOutput()
		// The channel is closed first, so that it is ready by the time that Accept fails.
		close(stdioReady)
		_ = listener.Close()
	}()
	conn, err := listener.Accept()
	if err != nil {
		select {
		case <-stdioReady:
			return stdio, context.Cause(ctx)
		default:
			return nil, err
		}
	}
	// A guest that uses the socket writes nothing to stdout, so from here on stdioReady means that stdio has ended.
	return &directConn{UnixConn: conn.(*net.UnixConn), stdio: stdio, stdioEnded: stdioReady}, nil
}

// directConn is a guest's connection to the direct socket, with the stdio on which the guest reports its errors.
type directConn struct {
	// This is not a plain net.Conn, because the tunnel passes output sockets through its WriteMsgUnix.
	*net.UnixConn
	stdio      *stream
	stdioEnded <-chan struct{}
}

// Read replaces an error with the guest's stderr, if there is any.
func (c *directConn) Read(p []byte) (int, error) {
	n, err := c.UnixConn.Read(p)
	if err == nil {
		return n, nil
	}
	select {
	case <-c.stdioEnded:
		return n, c.stdio.explain(err)
	case <-time.After(stderrWait):
		return n, err
	}
}

// Close closes both the socket and stdio.
func (c *directConn) Close() error {
	_ = c.stdio.Close()
	return c.UnixConn.Close()
}
