package client

import (
	"context"
	"fmt"
	"io"

	"parallel-cc/internal/tunnel"
)

// callSpec describes one call, and what flows into and out of it. Every field but request is optional.
type callSpec struct {
	request tunnel.Request
	// input is copied to the first pipe until it ends or the call does. The call does not wait for a blocked Read.
	input io.Reader
	// outputs receive the data of the call's pipes, in order.
	outputs []io.Writer
	// controls holds messages to send during the call.
	controls <-chan queuedControl
	// onEvent is called for every event except the last. An error from it ends the call.
	onEvent func(tunnel.Event) error
}

// queuedControl is a control message that waits to be sent.
type queuedControl struct {
	message tunnel.Control
	// sent is closed once the message has been written to the tunnel.
	sent chan struct{}
}

func newQueuedControl(message tunnel.Control) queuedControl {
	return queuedControl{message: message, sent: make(chan struct{})}
}

// do makes a call and waits for it to complete. If ctx ends first, do returns at once,
// even if the tunnel or an output is stalled, and the guest abandons the call.
func (c *Client) do(ctx context.Context, spec callSpec) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	finished := make(chan error, 1)
	go func() { finished <- c.runCall(ctx, cancel, spec) }()
	select {
	case err := <-finished:
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// runCall is the blocking part of do. It passes an error of the input or of an output
// to cancel. The end of ctx closes the call, which ends the goroutines that it starts.
func (c *Client) runCall(ctx context.Context, cancel context.CancelCauseFunc, spec callSpec) error {
	call, err := c.tunnel.Open(spec.request)
	if err != nil {
		return c.lostError(err)
	}
	context.AfterFunc(ctx, call.Close)
	go sendControls(ctx, call, spec.controls)
	go func() {
		if err := sendInput(call.Pipes[0], spec.input); err != nil {
			cancel(err)
		}
	}()
	counts := make([]<-chan int64, len(spec.outputs))
	for i, output := range spec.outputs {
		counts[i] = startReceiving(call, i, output, cancel)
	}

	done, err := c.readEvents(call, spec.onEvent)
	if err != nil && c.stream.failure() == nil {
		return err
	}
	// The outputs are awaited even if the tunnel is lost, so that the user gets the data that did arrive.
	received := make([]int64, len(counts))
	for i, count := range counts {
		received[i] = <-count
	}
	if err != nil {
		return err
	}
	for i, n := range received {
		if n != done.Sent[i] {
			return c.lostError(fmt.Errorf("received %d of %d bytes", n, done.Sent[i]))
		}
	}
	return nil
}

// readEvents passes the call's events to onEvent, until the last one says how the call ended.
func (c *Client) readEvents(call *tunnel.Call, onEvent func(tunnel.Event) error) (tunnel.Done, error) {
	for {
		event, err := call.NextEvent()
		switch {
		case err != nil:
			return tunnel.Done{}, c.lostError(err)
		case event.Failure != nil && event.Failure.Reason == tunnel.MountLost:
			return tunnel.Done{}, &MountLostError{Path: event.Failure.Message}
		case event.Failure != nil:
			return tunnel.Done{}, event.Failure
		case event.Done != nil:
			return *event.Done, nil
		case onEvent != nil:
			if err := onEvent(event); err != nil {
				return tunnel.Done{}, err
			}
		}
	}
}

// sendControls sends the queued messages until ctx ends.
func sendControls(ctx context.Context, call *tunnel.Call, controls <-chan queuedControl) {
	for {
		select {
		case control := <-controls:
			_ = call.SendControl(control.message) // readEvents reports a lost tunnel.
			close(control.sent)
		case <-ctx.Done():
			return
		}
	}
}

// startReceiving copies a pipe to output in the background. The channel receives the number of bytes at the end.
func startReceiving(call *tunnel.Call, index int, output io.Writer, onError func(error)) <-chan int64 {
	count := make(chan int64, 1)
	go func() {
		n, err := call.ReceiveOutput(index, output)
		if err != nil {
			onError(fmt.Errorf("write the output: %w", err))
		}
		count <- n
	}()
	return count
}

// sendInput copies input to pipe, and then closes the pipe. If reading fails it leaves the pipe open, so that
// the guest does not mistake the failure for the end of the input. A failed write is not an error, because the
// guest need not read everything.
func sendInput(pipe io.WriteCloser, input io.Reader) error {
	if input != nil {
		source := &errorRecordingReader{Reader: input}
		_, _ = tunnel.Copy(pipe, source)
		if source.err != nil {
			return fmt.Errorf("read the input: %w", source.err)
		}
	}
	_ = pipe.Close()
	return nil
}

// errorRecordingReader records a read error, so that it can be told from a write error after a copy.
type errorRecordingReader struct {
	io.Reader
	err error
}

func (r *errorRecordingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != io.EOF {
		r.err = err
	}
	return n, err
}
