// Package client runs commands in a sandbox and moves files in and out, the
// same way for every back end. Nothing that the guest sends is trusted.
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

var errInvalidEvent = errors.New("the sandbox sent an invalid event")

// Dialer is the part of a back end that reaches a guest.
type Dialer interface {
	Dial(ctx context.Context, id provider.ID) (io.ReadWriteCloser, error)
}

// Sandbox is one tunnel to a guest. It is safe for concurrent use.
type Sandbox struct {
	tunnel *tunnel.Tunnel
	conn   *watchedConn
}

// Connect opens a tunnel to the sandbox. ctx bounds only the connecting.
func Connect(ctx context.Context, dialer Dialer, id provider.ID) (*Sandbox, error) {
	stream, err := dialer.Dial(ctx, id)
	if err != nil {
		return nil, err
	}
	conn := &watchedConn{ReadWriteCloser: stream}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	t, err := tunnel.Host(conn)
	if ctx.Err() != nil {
		_ = conn.Close()
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("the sandbox did not start: %w", err)
	}
	s := &Sandbox{tunnel: t, conn: conn}
	if leased, ok := stream.(provider.Leased); ok {
		go s.beat(leased)
	}
	return s, nil
}

// Close ends the tunnel, and with it every process that it started.
func (s *Sandbox) Close() error { return s.tunnel.Close() }

// Ended is closed once the tunnel has ended, for whatever reason.
func (s *Sandbox) Ended() <-chan struct{} { return s.tunnel.Ended() }

// Lease limits the sandbox's life, or that of a file in it.
func (s *Sandbox) Lease(ctx context.Context, lease tunnel.Lease) error {
	return s.carryOut(ctx, exchange{request: tunnel.Request{Lease: &lease}})
}

// lost explains a broken call. The multiplexer hides the back end's own
// explanation behind a plain EOF, so that one is preferred.
func (s *Sandbox) lost(err error) error {
	if cause := s.conn.cause.Load(); cause != nil {
		err = *cause
	}
	if errors.Is(err, io.EOF) {
		return ErrLost
	}
	return fmt.Errorf("%w: %w", ErrLost, err)
}

// watchedConn remembers why reading ended.
type watchedConn struct {
	io.ReadWriteCloser
	cause atomic.Pointer[error]
	// heard is set by each read.
	heard atomic.Bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(p)
	if c.heard.Store(true); err != nil {
		c.cause.CompareAndSwap(nil, new(err))
	}
	return n, err
}

func (c *watchedConn) ended() bool { return c.cause.Load() != nil }
