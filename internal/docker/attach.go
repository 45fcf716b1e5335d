package docker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
)

// detachKeys replaces Ctrl-P Ctrl-Q, on which Podman detaches even without a terminal. Detaching cannot be turned off,
// so this is a sequence that is too long and unusual to occur by accident.
const detachKeys = "ctrl-^,ctrl-_,ctrl-],ctrl-^,ctrl-@,ctrl-_,ctrl-^,ctrl-],ctrl-@,ctrl-^,ctrl-_,ctrl-]"

// autoRemoveWait is how long a container gets to exit and remove itself, after its connection has been closed.
const autoRemoveWait = 2 * time.Second

// attachment is the first connection to a sandbox that is not kept. The container lives as long as the connection.
type attachment struct {
	conn io.ReadWriteCloser
	// waitDone is closed when the wait for the container's removal has ended, whether or not it succeeded.
	waitDone   chan struct{}
	cancelWait context.CancelFunc
	removed    atomic.Bool
}

// startAttached starts a container and connects to its guest. listener is the direct socket, or nil.
func startAttached(ctx context.Context, e *engine, name string, listener net.Listener) (*attachment, error) {
	// Attaching comes before starting, or the beginning of the output would be lost.
	stdio, err := attachStdio(ctx, e, name)
	if err != nil {
		return nil, fmt.Errorf("attach to the container: %w", err)
	}
	if err := e.containers.start(ctx, name); err != nil {
		_ = stdio.Close()
		return nil, err
	}
	conn, err := awaitGuest(ctx, e.api.timeout, stdio, listener)
	if err != nil {
		_ = stdio.Close()
		return nil, err
	}
	if _, direct := conn.(*directConn); !direct && e.api.endpoint.isNetworked() {
		conn = leasedStream{stdio}
	}

	waitCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	a := &attachment{conn: conn, waitDone: make(chan struct{}), cancelWait: cancel}
	// This goroutine ends when the container has been removed, or at cancelWait.
	go func() {
		defer close(a.waitDone)
		err := e.containers.wait(waitCtx, name, container.WaitConditionRemoved)
		a.removed.Store(err == nil)
	}()
	return a, nil
}

func attachStdio(ctx context.Context, e *engine, name string) (*stream, error) {
	options := container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true, DetachKeys: detachKeys}
	stdio, err := e.api.hijack(ctx, func(ctx context.Context) (types.HijackedResponse, error) {
		return e.api.sdk.ContainerAttach(ctx, name, options)
	})
	if err != nil && e.api.podman && ctx.Err() == nil {
		// Podman sets the container up during the attach request, and the SDK drops the reason why that request failed.
		// A start request fails in the same way, and keeps the reason.
		return nil, cmp.Or(e.containers.start(ctx, name), err)
	}
	return stdio, err
}

// kill ends the container's processes without the guest's help, and does not wait for the container's removal.
// It reports whether they have all ended, which it can tell only if the engine shares the host's kernel.
func (a *attachment) kill() bool {
	direct, isDirect := a.conn.(*directConn)
	if !isDirect || !killGuest(direct.UnixConn) {
		return false
	}
	_ = a.conn.Close()
	a.cancelWait()
	return true
}

// closeAndWait closes the connection, and reports whether the container then removed itself in time.
// Forcing the removal of a container that is already exiting is slower, and makes some engines sleep for seconds.
func (a *attachment) closeAndWait(ctx context.Context) (removed bool) {
	defer a.cancelWait()
	_ = a.conn.Close()
	select {
	case <-a.waitDone:
	case <-time.After(autoRemoveWait):
	case <-ctx.Done():
	}
	return a.removed.Load()
}
