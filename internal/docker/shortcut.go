package docker

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// The engine relays stdio four kilobytes at a time, through two processes.
// Where it shares our kernel, the guest instead connects to a socket that is
// mounted into the container. If it cannot, it speaks on stdio as elsewhere.
const shortcutPath = provider.PrivateDir + "/host.sock"

// sharesKernel is a guess, which costs only speed when it is wrongly false.
// gVisor has a kernel of its own, and refuses to mount a socket.
func (e *engine) sharesKernel(t traits, runtime string) bool {
	native := slices.Contains([]string{"runc", "crun", "io.containerd.runc.v2"}, cmp.Or(runtime, t.defaultRuntime))
	return native && e.isHere(t)
}

// isHere reports whether the engine runs on this machine itself, and not in a virtual one.
func (e *engine) isHere(t traits) bool {
	return e.endpoint.scheme == "unix" && !t.desktop && t.kernel != "" && t.kernel == e.machine.Kernel
}

// firstToSpeak returns the way by which a started guest reaches us. It closes
// listener, so the workload finds nothing there.
func firstToSpeak(ctx context.Context, stdio *stream, listener net.Listener) (io.ReadWriteCloser, error) {
	defer context.AfterFunc(ctx, func() { _ = stdio.Close() })()
	if listener == nil {
		_ = stdio.awaitOutput() // the first read explains it
		return stdio, context.Cause(ctx)
	}
	defer listener.Close()
	spoke := make(chan struct{})
	go func() { // ends with stdio's first output, or with stdio
		_ = stdio.awaitOutput()
		close(spoke) // first, so that it explains the end of Accept
		_ = listener.Close()
	}()
	conn, err := listener.Accept()
	if err == nil {
		return &shortcut{conn, stdio, spoke}, nil
	}
	select {
	case <-spoke:
		return stdio, context.Cause(ctx)
	default:
		return nil, err
	}
}

// shortcut is a guest's socket, with the stdio on which it would complain.
type shortcut struct {
	net.Conn
	stdio      *stream
	stdioEnded <-chan struct{}
}

func (s *shortcut) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if err != nil {
		select {
		case <-s.stdioEnded:
			err = s.stdio.explain(err)
		case <-time.After(time.Second):
		}
	}
	return n, err
}

func (s *shortcut) Close() error {
	_ = s.stdio.Close()
	return s.Conn.Close()
}

// listenIn makes the socket, on Linux, and returns its path.
func listenIn(dir string) (net.Listener, string, error) {
	dir, err := fsutil.Resolve(dir)
	if err != nil {
		return nil, "", err
	}
	const name = "host.sock"
	var listener *net.UnixListener
	err = fsutil.WithSocket(dir, name, func(address *net.UnixAddr) (err error) {
		listener, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		return nil, "", err
	}
	listener.SetUnlinkOnClose(false)
	// Open to whoever the sandbox runs as. Out here, dir is private.
	path := filepath.Join(dir, name)
	if err := os.Chmod(path, 0o666); err != nil {
		_ = listener.Close()
		return nil, "", err
	}
	return listener, path, nil
}
