package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/tunnel"
)

// ErrReaderGone is the error of a Descriptor's Output whose reader has gone. The command then gets SIGPIPE.
var ErrReaderGone = errors.New("the descriptor's reader has gone")

// Descriptor is one of a command's descriptors above 2. Exactly one of Input, Output and SameAs is set.
type Descriptor struct {
	Number int
	Input  Input
	// Output is closed once the command has closed the descriptor, and all its data has been written.
	Output io.WriteCloser
	// SameAs is 1 for a duplicate of the command's stdout, or 2 for one of its stderr.
	SameAs int
	// Optional lets the command run without the descriptor in a sandbox whose guest is too old for descriptors.
	Optional bool
}

// Input is the source of a descriptor that a command may read in full, in part, or not at all.
type Input interface {
	io.Reader
	// ReadAhead is called once the command has read the first data. Until then, a second Read may block.
	ReadAhead()
	// Finish is called once, at the end, with the number of bytes that the command has read. A Read may be in progress.
	Finish(consumed int64)
}

// descriptorCall is the Descriptor call of one descriptor.
type descriptorCall struct {
	Descriptor
	id uint64
	// opened receives nil once the guest has accepted the call, or else the reason that it has not.
	opened chan error
}

// executeWithDescriptors makes the Exec call that spec describes, and a call for each descriptor. It returns when all
// their data has been written. A command without descriptors costs no additional round trip.
func (c *Client) executeWithDescriptors(ctx context.Context, spec callSpec, descriptors []Descriptor) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var running sync.WaitGroup
	calls := make([]*descriptorCall, len(descriptors))
	for i, descriptor := range descriptors {
		call := &descriptorCall{Descriptor: descriptor, opened: make(chan error, 1)}
		calls[i] = call
		if descriptor.SameAs != 0 {
			call.opened <- nil
			continue
		}
		call.id = c.lastDescriptorID.Add(1)
		running.Go(func() { c.carryDescriptor(ctx, call, cancel) })
	}
	var err error
	spec.request.Exec.Descriptors, err = awaitDescriptors(calls)
	if err != nil {
		return err
	}
	if err := c.do(ctx, spec); err != nil {
		return err
	}
	running.Wait()
	return context.Cause(ctx)
}

// awaitDescriptors waits until the guest has accepted or refused each call.
func awaitDescriptors(calls []*descriptorCall) ([]tunnel.ExecDescriptor, error) {
	var accepted []tunnel.ExecDescriptor
	for _, call := range calls {
		err := <-call.opened
		switch {
		case err == nil:
			accepted = append(accepted, tunnel.ExecDescriptor{Number: call.Number, Call: call.id, SameAs: call.SameAs})
		case !isUnknownRequest(err):
			return nil, err
		case !call.Optional:
			return nil, hint.New(
				fmt.Sprintf("cannot pass descriptor %d to a sandbox that an older parallel-cc created", call.Number),
				"create a new sandbox, or use stdin, stdout or a file in the checkout")
		}
	}
	return accepted, nil
}

// isUnknownRequest reports whether an old guest has refused a request. The guest has no reason code for that.
func isUnknownRequest(err error) bool {
	failure, isFailure := errors.AsType[*tunnel.Failure](err)
	return isFailure && failure.Message == "the guest does not know this request"
}

// carryDescriptor makes one Descriptor call. If data is lost after the guest has accepted the call, it calls fail.
func (c *Client) carryDescriptor(ctx context.Context, call *descriptorCall, fail func(error)) {
	events := &descriptorEvents{call: call}
	spec := callSpec{
		request: tunnel.Request{Descriptor: &tunnel.Descriptor{ID: call.id, Output: call.Output != nil}},
		onEvent: events.handle,
	}
	if call.Output != nil {
		spec.outputs = []io.Writer{call.Output}
	} else {
		spec.input = call.Input
	}
	err := c.do(ctx, spec)
	accepted, consumed := events.end()
	if call.Output != nil {
		err = errors.Join(err, call.Output.Close())
	} else {
		call.Input.Finish(consumed)
	}
	switch {
	case !accepted && err == nil:
		call.opened <- errInvalidReply
	case !accepted:
		call.opened <- err
	case err != nil && !errors.Is(err, ErrReaderGone):
		fail(fmt.Errorf("descriptor %d: %w", call.Number, err))
	}
}

// descriptorEvents handles the events of a Descriptor call. They can still arrive after a cancelled call has returned.
type descriptorEvents struct {
	call *descriptorCall

	mu                       sync.Mutex
	accepted, drained, ended bool
	consumed                 int64
}

func (e *descriptorEvents) handle(event tunnel.Event) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	isInput := e.call.Input != nil
	switch {
	case e.ended:
	case event.Connected && !e.accepted:
		e.accepted = true
		e.call.opened <- nil
	case event.Drained && isInput && !e.drained:
		e.drained = true
		e.call.Input.ReadAhead()
	case event.Consumed > 0 && isInput:
		e.consumed = event.Consumed
	default:
		return errInvalidEvent
	}
	return nil
}

// end makes handle ignore any later event, and returns what the earlier ones said.
func (e *descriptorEvents) end() (accepted bool, consumed int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ended = true
	return e.accepted, e.consumed
}
