package docker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// detachKeys replaces Ctrl-P Ctrl-Q, which Podman obeys even without a
// terminal. It cannot be turned off, so it is made impossible to hit.
const detachKeys = "ctrl-^,ctrl-_,ctrl-],ctrl-^,ctrl-@,ctrl-_,ctrl-^,ctrl-],ctrl-@,ctrl-^,ctrl-_,ctrl-]"

// attachment follows a container that lives as long as our stream to it.
type attachment struct {
	stream io.ReadWriteCloser
	// gone is closed when the wait for the container's removal has ended.
	gone    chan struct{}
	removed atomic.Bool
	cancel  context.CancelFunc
}

// Dial implements provider.Provider.
func (p *Provider) Dial(ctx context.Context, id provider.ID) (io.ReadWriteCloser, error) {
	e, err := p.reach(ctx, id)
	if err != nil {
		return nil, err
	}
	name := containerName(id)
	m := p.recall(id)
	if m != nil && m.host != nil {
		visit, err := e.openTunnel(ctx, m.host.id, m.host.user, m.host.guest, "visit", name)
		if err != nil {
			return nil, err
		}
		return visit, nil
	}
	if m != nil && !m.keep && !m.dialled.Swap(true) {
		a, err := e.attach(ctx, name, m.shortcut)
		if err != nil {
			return nil, err
		}
		m.attachment.Store(a)
		return a.stream, nil
	}
	if m != nil && m.keep && !m.dialled.Swap(true) {
		if err := e.start(ctx, name); err != nil {
			return nil, err
		}
	}
	command := []string{guestPath, "relay", name}
	relay, err := e.openTunnel(ctx, name, "", command...)
	if err != nil {
		return nil, err
	}
	relay.relay = command
	return relay, nil
}

// attach starts a container with its stdio as the stream. Attaching comes
// first, or the start of the output would be lost.
func (e *engine) attach(ctx context.Context, name string, shortcut net.Listener) (*attachment, error) {
	s, err := e.hijack(ctx, func(ctx context.Context) (types.HijackedResponse, error) {
		return e.ContainerAttach(ctx, name, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true, DetachKeys: detachKeys})
	})
	if err != nil {
		if e.podman && ctx.Err() == nil {
			// It sets the container up at attach, where the SDK drops the reason for a failure.
			err = cmp.Or(e.start(ctx, name), err)
		}
		return nil, fmt.Errorf("attach to the container: %w", err)
	}
	var conn io.ReadWriteCloser
	if err = e.start(ctx, name); err == nil {
		conn, err = e.awaitGuest(ctx, s, shortcut)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	if conn == io.ReadWriteCloser(s) && e.endpoint.isNetworked() {
		conn = leasedStream{s}
	}
	waiting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	a := &attachment{stream: conn, gone: make(chan struct{}), cancel: cancel}
	go func() { // ends with the container, or at Destroy
		defer close(a.gone)
		a.removed.Store(e.awaitRemoval(waiting, name) == nil)
	}()
	return a, nil
}

// awaitGuest bounds the wait for a started guest's first word, which a stalled stream never brings.
func (e *engine) awaitGuest(ctx context.Context, stdio *stream, shortcut net.Listener) (io.ReadWriteCloser, error) {
	silent := hint.New(fmt.Sprintf("nothing has come from the container in %s", e.timeout), "check the connection to the engine; see `parallel-cc doctor`")
	ctx, cancel := context.WithTimeoutCause(ctx, e.timeout, silent)
	defer cancel()
	return firstToSpeak(ctx, stdio, shortcut)
}

func (e *engine) start(ctx context.Context, name string) error {
	err := e.call(ctx, func(ctx context.Context) error { return e.ContainerStart(ctx, name, container.StartOptions{}) })
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "Mounts denied"), strings.Contains(err.Error(), guestPath+": no such file"):
		return cannotSee(err.Error())
	case strings.Contains(err.Error(), guestPath) && strings.Contains(err.Error(), "permission denied"):
		err = hint.With(err, "the state directory may be on a noexec file system; set PARALLEL_CC_HOME to a directory elsewhere")
	}
	return fmt.Errorf("start the container: %w", err)
}

// exec runs a program in a container, and returns its stdio.
func (e *engine) exec(ctx context.Context, name, user string, args ...string) (*stream, error) {
	s, err := e.hijack(ctx, func(ctx context.Context) (types.HijackedResponse, error) {
		created, err := e.ContainerExecCreate(ctx, name, container.ExecOptions{
			Cmd: args, User: user, AttachStdin: true, AttachStdout: true, AttachStderr: true, DetachKeys: detachKeys,
		})
		if err != nil {
			return types.HijackedResponse{}, err
		}
		return e.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	})
	if cerrdefs.IsNotFound(err) {
		return nil, fmt.Errorf("%w: %s", provider.ErrNotFound, name)
	}
	if err != nil {
		return nil, fmt.Errorf("enter the container: %w", err)
	}
	return s, nil
}

// hijack works around the SDK, which stops heeding its context once it has dialled.
func (e *engine) hijack(ctx context.Context, request func(context.Context) (types.HijackedResponse, error)) (*stream, error) {
	return ask(ctx, e, func(ctx context.Context) (*stream, error) {
		type answer struct {
			response types.HijackedResponse
			err      error
		}
		answered := make(chan answer)
		go func() { // ends when the engine answers or hangs up
			response, err := request(ctx)
			select {
			case answered <- answer{response, err}:
			case <-ctx.Done():
				if err == nil {
					response.Close()
				}
			}
		}()
		select {
		case a := <-answered:
			if a.err != nil {
				return nil, a.err
			}
			return newStream(a.response.Conn), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})
}
