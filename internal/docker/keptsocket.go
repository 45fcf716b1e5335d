package docker

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// An engine needs tens of milliseconds to start a relay in a container. So a kept sandbox that shares the host's kernel
// accepts tunnels on a guest socket: a Unix socket in the sandbox's private directory on the host. Whoever starts the
// container creates that socket, and hands its listener to the guest over the direct socket.
//
// The container has no mount of the guest socket or of its directory, so a command can neither connect to it nor
// replace it. Nor can a command ask for the listener: the direct socket accepts one connection, and the guest makes
// that connection before it accepts any command. Whenever the guest socket does not answer, a relay is used instead.

const (
	guestSocketName = "guest.sock"
	// handOverWait is how long a guest gets to take its listener, before a relay finds out whether it ever will.
	handOverWait = 250 * time.Millisecond
	// greetingWait is how long a guest gets to answer on its socket, before a relay finds out why it does not.
	greetingWait = time.Second
)

// socketDirKey is the label that names the host's directory with the direct socket and the guest socket.
func (p labelPrefix) socketDirKey() string { return string(p) + ".sockets" }

// socketDirOf returns the host's directory with a container's sockets, or "" if its guest takes no listener.
func socketDirOf(e *engine, id provider.ID, found container.InspectResponse) string {
	// The label alone proves nothing, because a container also has the labels of its image.
	takesListener := []string{"init", containerName(id), "keep", "via"}
	args := found.Config.Cmd
	if e.api.endpoint.scheme != "unix" || !slices.Equal(args[:min(len(args), len(takesListener))], takesListener) {
		return ""
	}
	return found.Config.Labels[e.labels.socketDirKey()]
}

// startKept starts a kept sandbox's container, and hands its guest the listener of a new guest socket in dir.
// It closes direct, which is the direct socket. If that is nil, the guest gets no listener.
func startKept(ctx context.Context, e *engine, name, dir string, direct net.Listener) error {
	if direct == nil {
		return e.containers.start(ctx, name)
	}
	handedOver := make(chan struct{})
	// This goroutine ends at the latest when direct is closed.
	go func() {
		defer close(handedOver)
		if err := handOverListener(direct, dir); err != nil && !errors.Is(err, net.ErrClosed) {
			e.api.log.Debugf("cannot give the guest a socket, so using the container engine's exec: %v", err)
		}
	}()
	defer func() {
		_ = direct.Close()
		<-handedOver
	}()
	if err := e.containers.start(ctx, name); err != nil {
		return err
	}
	select {
	case <-handedOver:
	case <-time.After(handOverWait):
		// The guest answers a relay only after it has tried the direct socket. The next Dial reports a failure.
		if relay, err := dialRelay(ctx, e.api, name); err == nil {
			_ = relay.Close()
		}
	}
	return nil
}

// restartKept starts the stopped container of a kept sandbox.
func restartKept(ctx context.Context, e *engine, id provider.ID, found container.InspectResponse) error {
	name := containerName(id)
	dir := socketDirOf(e, id, found)
	if dir == "" {
		return e.containers.start(ctx, name)
	}
	// The engine looks up each mount by its path again, so the container gets the new socket.
	direct, err := replaceSocket(dir, directSocketName, directSocketMode)
	if err != nil {
		e.api.log.Debugf("cannot open a direct socket to the guest, so using the container engine's exec: %v", err)
		return e.containers.start(ctx, name)
	}
	return startKept(ctx, e, name, dir, direct)
}

// handOverListener sends the listener of a new guest socket to the first process that connects to direct.
func handOverListener(direct net.Listener, dir string) error {
	conn, err := direct.Accept()
	_ = direct.Close()
	if err != nil {
		return err
	}
	defer conn.Close()
	listener, err := replaceSocket(dir, guestSocketName, 0o600)
	if err != nil {
		return err
	}
	// The host keeps no copy, so that the socket refuses connections once the guest has ended.
	defer listener.Close()
	return tunnel.SendFile(conn.(*net.UnixConn), listener)
}

// replaceSocket listens on a new socket in dir. After a failure, any earlier socket of that name is still there,
// because a container cannot start without the source of one of its mounts.
func replaceSocket(dir, name string, mode os.FileMode) (*net.UnixListener, error) {
	tempName := name + ".new"
	temp := filepath.Join(dir, tempName)
	_ = os.Remove(temp) // A process that was killed may have left it.
	var listener *net.UnixListener
	err := fsutil.WithSocket(dir, tempName, func(address *net.UnixAddr) (err error) {
		listener, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	if err := errors.Join(os.Chmod(temp, mode), os.Rename(temp, filepath.Join(dir, name))); err != nil {
		_ = listener.Close()
		return nil, err
	}
	return listener, nil
}

// dialRunning opens a tunnel to a container that has been started. Only the relay's errors are reported, because the
// engine knows best why a container cannot be reached.
func dialRunning(ctx context.Context, e *engine, id provider.ID) (io.ReadWriteCloser, error) {
	if conn := tryGuestSocket(ctx, e, id); conn != nil {
		return conn, nil
	}
	return dialRelay(ctx, e.api, containerName(id))
}

// tryGuestSocket returns a connection on which the guest has begun to answer, or nil.
func tryGuestSocket(ctx context.Context, e *engine, id provider.ID) *net.UnixConn {
	if e.api.endpoint.scheme != "unix" || e.api.machine.OS != "linux" {
		return nil
	}
	// A paused container's socket would accept the connection, and never answer.
	found, err := e.containers.inspect(ctx, id)
	if err != nil || stateOf(found.State.Status) != provider.Running {
		return nil
	}
	dir := socketDirOf(e, id, found)
	if dir == "" {
		return nil
	}
	conn, err := dialGuestSocket(dir)
	if err != nil {
		e.api.log.Debugf("cannot use the guest's socket, so using the container engine's exec: %v", err)
		return nil
	}
	return conn
}

func dialGuestSocket(dir string) (*net.UnixConn, error) {
	var conn *net.UnixConn
	err := fsutil.WithSocket(dir, guestSocketName, func(address *net.UnixAddr) (err error) {
		conn, err = net.DialUnix("unix", nil, address)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := awaitData(conn, greetingWait); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}
