package client

import (
	"context"
	"fmt"
	"io"

	"parallel-cc/internal/tunnel"
)

// exchange is one call, with what flows into and out of it.
type exchange struct {
	request tunnel.Request
	// input is read until it ends or the call does. A Read in progress is left behind.
	input io.Reader
	// outputs receive the call's pipes, in order.
	outputs  []io.Writer
	controls <-chan control
	// observe sees every event but the last.
	observe func(tunnel.Event) error
}

type control struct {
	message tunnel.Control
	sent    chan struct{}
}

// carryOut returns when the call is complete, or as soon as ctx ends, even if
// the tunnel or an output is stalled. The guest then abandons the call.
func (s *Sandbox) carryOut(ctx context.Context, x exchange) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	finished := make(chan error, 1)
	go func() { finished <- s.converse(ctx, fail, x) }()
	select {
	case err := <-finished:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

func (s *Sandbox) converse(ctx context.Context, fail context.CancelCauseFunc, x exchange) error {
	call, err := s.tunnel.Open(x.request)
	if err != nil {
		return s.lost(err)
	}
	context.AfterFunc(ctx, call.Close)
	go sendControls(ctx, call, x.controls)
	go func() {
		if err := sendInput(call.Pipes[0], x.input); err != nil {
			fail(err)
		}
	}()
	received := make([]chan int64, len(x.outputs))
	for i, output := range x.outputs {
		received[i] = make(chan int64, 1)
		go func() {
			n, err := tunnel.Copy(output, call.Pipes[i])
			if err != nil {
				fail(fmt.Errorf("write the output: %w", err))
			}
			received[i] <- n
		}()
	}

	done, err := s.awaitEnd(call, x.observe)
	if err != nil && !s.conn.ended() {
		return err
	}
	// After a loss too, what did arrive belongs to the user.
	for i := range received {
		if n := <-received[i]; err == nil && n != done.Sent[i] {
			err = s.lost(fmt.Errorf("%d of %d bytes arrived", n, done.Sent[i]))
		}
	}
	return err
}

func (s *Sandbox) awaitEnd(call *tunnel.Call, observe func(tunnel.Event) error) (tunnel.Done, error) {
	for {
		event, err := call.NextEvent()
		switch {
		case err != nil:
			return tunnel.Done{}, s.lost(err)
		case event.Failure != nil && event.Failure.Reason == tunnel.MountLost:
			return tunnel.Done{}, &MountLostError{Path: event.Failure.Message}
		case event.Failure != nil:
			return tunnel.Done{}, event.Failure
		case event.Done != nil:
			return *event.Done, nil
		case observe != nil:
			if err := observe(event); err != nil {
				return tunnel.Done{}, err
			}
		}
	}
}

func sendControls(ctx context.Context, call *tunnel.Call, controls <-chan control) {
	for {
		select {
		case c := <-controls:
			_ = call.SendControl(c.message) // a lost tunnel is reported by awaitEnd
			close(c.sent)
		case <-ctx.Done():
			return
		}
	}
}

// sendInput fails only for input's own error, which must not pass for its end.
func sendInput(pipe io.WriteCloser, input io.Reader) error {
	if input != nil {
		source := &checkedReader{Reader: input}
		_, _ = tunnel.Copy(pipe, source)
		if source.err != nil {
			return fmt.Errorf("read the input: %w", source.err)
		}
	}
	_ = pipe.Close()
	return nil
}

type checkedReader struct {
	io.Reader
	err error
}

func (r *checkedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != io.EOF {
		r.err = err
	}
	return n, err
}
