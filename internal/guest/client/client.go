// Package client is the host's side of the tunnel to a guest. It runs commands in a sandbox, moves files
// in and out, and carries connections, in the same way for every provider. It trusts nothing that the guest sends.
package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// ErrLost means that the tunnel ended before the guest had finished answering.
var ErrLost = errors.New("lost contact with the sandbox")

var (
	errInvalidEvent = errors.New("the sandbox sent an invalid event")
	errInvalidReply = errors.New("the sandbox sent an invalid response")
)

// Dialer is the part of a provider that opens a byte stream to a guest.
type Dialer interface {
	Dial(ctx context.Context, id provider.ID) (io.ReadWriteCloser, error)
}

// Client sends requests to a guest over one tunnel. It is safe for concurrent use.
type Client struct {
	tunnel *tunnel.Tunnel
	stream *monitoredStream
	// lastDescriptorID numbers the tunnel's Descriptor calls.
	lastDescriptorID atomic.Uint64
}

// Connect opens a tunnel to the guest of a sandbox. Once it has returned, ctx no longer affects the tunnel.
func Connect(ctx context.Context, dialer Dialer, id provider.ID) (*Client, error) {
	dialed, err := dialer.Dial(ctx, id)
	if err != nil {
		return nil, err
	}
	stream := &monitoredStream{ReadWriteCloser: dialed}
	stopWatching := context.AfterFunc(ctx, func() { _ = stream.Close() })
	defer stopWatching()

	t, err := tunnel.Host(stream.forTunnel())
	if ctx.Err() != nil {
		_ = stream.Close()
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("the sandbox did not start: %w", err)
	}
	c := &Client{tunnel: t, stream: stream}
	if leased, ok := dialed.(provider.Leased); ok {
		go c.runHeartbeat(leased)
	}
	return c, nil
}

// Close ends the tunnel. The guest then kills the commands that are running through it.
func (c *Client) Close() error { return c.tunnel.Close() }

// Ended returns a channel that is closed once the tunnel has ended, for whatever reason.
func (c *Client) Ended() <-chan struct{} { return c.tunnel.Ended() }

// Lease limits the life of the sandbox, or of a file in it.
func (c *Client) Lease(ctx context.Context, lease tunnel.Lease) error {
	return c.do(ctx, callSpec{request: tunnel.Request{Lease: &lease}})
}

// lostError wraps the error of a broken call in ErrLost. It prefers the error of
// the provider's stream, which the multiplexer would hide behind a plain io.EOF.
func (c *Client) lostError(err error) error {
	if cause := c.stream.failure(); cause != nil {
		err = cause
	}
	if errors.Is(err, io.EOF) {
		return ErrLost
	}
	return fmt.Errorf("%w: %w", ErrLost, err)
}

// monitoredStream is a provider's stream that records when it is read, and why reading ended.
type monitoredStream struct {
	io.ReadWriteCloser
	firstErr atomic.Pointer[error]
	// active is set by each read, and cleared by the heartbeat.
	active atomic.Bool
}

// unixStream is a monitoredStream that can pass sockets to the guest.
type unixStream struct {
	*monitoredStream
	tunnel.MessageWriter
}

// forTunnel returns the stream, with the means to pass sockets if the provider's stream has them.
func (s *monitoredStream) forTunnel() io.ReadWriteCloser {
	if writer, ok := s.ReadWriteCloser.(tunnel.MessageWriter); ok {
		return unixStream{monitoredStream: s, MessageWriter: writer}
	}
	return s
}

func (s *monitoredStream) Read(p []byte) (int, error) {
	n, err := s.ReadWriteCloser.Read(p)
	s.active.Store(true)
	if err != nil {
		s.recordFailure(err)
	}
	return n, err
}

// recordFailure records why the stream ended. Only the first call has an effect.
func (s *monitoredStream) recordFailure(err error) { s.firstErr.CompareAndSwap(nil, &err) }

// failure returns why the stream ended, or nil if it has not.
func (s *monitoredStream) failure() error {
	if err := s.firstErr.Load(); err != nil {
		return *err
	}
	return nil
}
