package kube

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// Dial implements provider.Provider. The stream is an exec, and not the pod's own
// stdin and stdout, because the node writes everything on that stdout to its logs.
func (p *Provider) Dial(ctx context.Context, id provider.ID) (io.ReadWriteCloser, error) {
	c, err := p.clusterFor(id)
	if err != nil {
		return nil, err
	}
	initial, err := c.getPod(ctx, podName(id))
	if err != nil {
		return nil, err
	}
	if initial.hasEnded() {
		return nil, fmt.Errorf("%w: %w", provider.ErrNotFound, initial.endReason())
	}
	command := []string{provider.GuestPath, "relay", remote.SocketName, p.options.Silence.String()}
	relay, err := c.exec(ctx, podName(id), command)
	if err != nil {
		return nil, err
	}
	// The tunnel is ended as soon as the pod is told to stop, while there is still time to fetch its files.
	monitor := startMonitor(context.WithoutCancel(ctx), c, initial, relay.interrupt)
	return &tunnelStream{relay: relay, monitor: monitor, silence: p.options.Silence}, nil
}

// tunnelStream carries a tunnel over a relay process. If the pod ends or crashes, the stream's errors say why.
type tunnelStream struct {
	relay   *execStream
	monitor *podMonitor
	silence time.Duration
}

// Silence implements provider.Leased.
func (s *tunnelStream) Silence() time.Duration { return s.silence }

func (s *tunnelStream) Read(p []byte) (int, error) {
	n, err := s.relay.Read(p)
	return n, s.explain(err)
}

func (s *tunnelStream) Write(p []byte) (int, error) {
	n, err := s.relay.Write(p)
	return n, s.explain(err)
}

// explain replaces the relay's error with the pod's failure, if there is one.
func (s *tunnelStream) explain(err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(s.monitor.awaitFailure(), err)
}

func (s *tunnelStream) Close() error {
	s.monitor.stop()
	return s.relay.Close()
}
