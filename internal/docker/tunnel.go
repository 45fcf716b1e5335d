package docker

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"parallel-cc/internal/hint"
)

// silenceLimit is how long a tunnel may receive nothing before it is treated as lost.
const silenceLimit = 45 * time.Second

// awaitGuest waits for a started guest to connect, and returns the connection that the guest chose. That is stdio,
// unless listener is a direct socket and the guest connects to it. The timeout guards against a stalled stream.
func awaitGuest(
	ctx context.Context, timeout time.Duration, stdio *stream, listener net.Listener,
) (io.ReadWriteCloser, error) {
	timeoutErr := hint.New(fmt.Sprintf("the container did not respond within %s", timeout),
		"check the container engine with `parallel-cc doctor`")
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timeoutErr)
	defer cancel()
	// Only closing a hijacked connection interrupts a read from it.
	stop := context.AfterFunc(ctx, func() { _ = stdio.Close() })
	defer stop()

	if listener != nil {
		return acceptDirectOrStdio(ctx, stdio, listener)
	}
	// If the guest has failed, the caller's first Read returns the reason.
	_ = stdio.awaitOutput()
	return stdio, context.Cause(ctx)
}

// leasedStream is the tunnel to a sandbox that is not kept, when it crosses a network.
type leasedStream struct{ *stream }

// Silence implements provider.Leased.
func (leasedStream) Silence() time.Duration { return silenceLimit }

// execTunnel is a tunnel over the stdio of an exec. Its container may be paused,
// so silence alone does not show that the connection has stalled.
type execTunnel struct {
	io.ReadWriteCloser
	api *apiClient
	// command opened the tunnel.
	command execCommand
	// repeatable means that running command again opens a second tunnel to the same guest.
	repeatable bool
}

// Silence implements provider.Leased.
func (*execTunnel) Silence() time.Duration { return silenceLimit }

// IsSuspended implements provider.Suspendable. Over a network, only a paused container explains silence.
// On a local socket, a guest that is short of CPU or memory is more likely than a stalled connection.
// So there the connection counts as stalled only if the guest answers on a new one.
func (t *execTunnel) IsSuspended(ctx context.Context) bool {
	if t.api.endpoint.isNetworked() {
		return t.isPaused(ctx)
	}
	return !t.repeatable || !t.answersNewTunnel(ctx)
}

func (t *execTunnel) isPaused(ctx context.Context) bool {
	found, err := t.api.sdk.ContainerInspect(ctx, t.command.container)
	if err != nil {
		return false
	}
	return found.ContainerJSONBase != nil && found.State != nil && found.State.Paused
}

func (t *execTunnel) answersNewTunnel(ctx context.Context) bool {
	conn, err := execGuest(ctx, t.api, t.command)
	if err != nil {
		return false
	}
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	return err == nil
}
