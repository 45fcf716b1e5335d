package docker

import (
	"context"
	"io"
	"time"
)

// silenceLimit is how long a tunnel may go unanswered for no reason.
const silenceLimit = 45 * time.Second

// execStream is a tunnel through an engine's exec. Its container may be paused,
// so silence alone does not show that the connection has stalled.
type execStream struct {
	io.ReadWriteCloser
	engine    *engine
	container string
	// relay is the command that opens a further tunnel, if there is one.
	relay []string
}

// openTunnel runs the guest in a container, and returns once that has spoken.
func (e *engine) openTunnel(ctx context.Context, container, user string, args ...string) (*execStream, error) {
	stdio, err := e.exec(ctx, container, user, args...)
	if err != nil {
		return nil, err
	}
	conn, err := e.awaitGuest(ctx, stdio, nil)
	if err != nil {
		_ = stdio.Close()
		return nil, err
	}
	return &execStream{ReadWriteCloser: conn, engine: e, container: container}, nil
}

// Silence implements provider.Leased.
func (*execStream) Silence() time.Duration { return silenceLimit }

// IsSuspended implements provider.Suspendable. Over a network only a pause
// explains silence. On a local socket a guest that is short of CPU or memory is
// likelier than a stall, which is believed only if a new tunnel gets an answer.
func (s *execStream) IsSuspended(ctx context.Context) bool {
	if s.engine.endpoint.isNetworked() {
		found, err := s.engine.ContainerInspect(ctx, s.container)
		return err == nil && found.ContainerJSONBase != nil && found.State != nil && found.State.Paused
	}
	if s.relay == nil {
		return true
	}
	probe, err := s.engine.openTunnel(ctx, s.container, "", s.relay...)
	if err != nil {
		return true
	}
	defer probe.Close()
	_, err = probe.Read(make([]byte, 1))
	return err != nil
}
