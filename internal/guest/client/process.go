package client

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"parallel-cc/internal/tunnel"
)

// maxQueuedControls is the number of signals and resizes that can wait for a stalled tunnel.
const maxQueuedControls = 64

// Process is a command that has been started in a sandbox.
type Process struct {
	controls chan queuedControl

	started          chan struct{}
	stopped          chan struct{}
	ignoredInterrupt chan struct{}
	exit             atomic.Pointer[tunnel.Exit]

	// done is closed when the call has ended. Only then may err be read.
	done chan struct{}
	err  error
}

// Execute starts a command and waits for it, as Process.Wait does.
func (c *Client) Execute(ctx context.Context, command Command) (tunnel.Exit, error) {
	return c.Start(ctx, command).Wait()
}

// Start starts a command, and never blocks. If ctx ends, the guest kills the command and its descendants.
func (c *Client) Start(ctx context.Context, command Command) *Process {
	p := &Process{
		controls:         make(chan queuedControl, maxQueuedControls),
		started:          make(chan struct{}, 1),
		stopped:          make(chan struct{}, 1),
		ignoredInterrupt: make(chan struct{}, 1),
		done:             make(chan struct{}),
	}
	spec := callSpec{
		request:  command.request(),
		input:    command.Stdin,
		outputs:  command.outputs(),
		controls: p.controls,
		onEvent:  p.handleEvent,
	}
	go func() { // It ends with the call.
		defer close(p.done)
		p.err = c.executeWithDescriptors(ctx, spec, command.Descriptors)
		if p.err == nil && p.exit.Load() == nil {
			p.err = errors.New("the sandbox did not report the command's exit status")
		}
	}()
	return p
}

func (p *Process) handleEvent(event tunnel.Event) error {
	switch {
	case event.Started:
		notify(p.started)
	case event.Stopped:
		notify(p.stopped)
	case event.IgnoredInterrupt:
		notify(p.ignoredInterrupt)
	case event.Exit != nil && event.Exit.Valid() && p.exit.Load() == nil:
		p.exit.Store(event.Exit)
	default:
		return errInvalidEvent
	}
	return nil
}

// notify sends on a buffered channel, unless an earlier notification is still waiting in it.
func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Signal sends sig to the command's process group.
func (p *Process) Signal(sig tunnel.Signal) { p.enqueue(tunnel.Control{Signal: sig}) }

// SignalAndWait is Signal for a caller that is about to suspend itself. It returns
// once the signal has been written to the tunnel, or after timeout.
func (p *Process) SignalAndWait(sig tunnel.Signal, timeout time.Duration) {
	sent := p.enqueue(tunnel.Control{Signal: sig})
	select {
	case <-sent:
	case <-p.done:
	case <-time.After(timeout):
	}
}

// Resize changes the size of the command's terminal, if it has one.
func (p *Process) Resize(size tunnel.Size) { p.enqueue(tunnel.Control{Resize: &size}) }

// enqueue queues a message for the guest. If a stalled tunnel has filled the queue, it drops
// the message instead of blocking, so that the caller can still end the command by force.
func (p *Process) enqueue(message tunnel.Control) (sent <-chan struct{}) {
	control := newQueuedControl(message)
	select {
	case p.controls <- control:
	default:
	}
	return control.sent
}

// Started returns a channel that receives once the program has been found and is running.
func (p *Process) Started() <-chan struct{} { return p.started }

// Stopped returns a channel that receives when the command has been stopped, as by Ctrl-Z.
func (p *Process) Stopped() <-chan struct{} { return p.stopped }

// IgnoredInterrupt returns a channel that receives when Ctrl-C is typed at a command that ignores SIGINT.
func (p *Process) IgnoredInterrupt() <-chan struct{} { return p.ignoredInterrupt }

// Exited returns how the command ended, and reports whether it has. Some of its output may arrive later.
func (p *Process) Exited() (tunnel.Exit, bool) {
	if exit := p.exit.Load(); exit != nil {
		return *exit, true
	}
	return tunnel.Exit{}, false
}

// Done returns a channel that is closed once Wait would not block.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns when the command has ended and all its output has been written.
// If the command could not start, the error is a *tunnel.Failure.
func (p *Process) Wait() (tunnel.Exit, error) {
	<-p.done
	exit, _ := p.Exited()
	if exit.LostMount != "" {
		return exit, &MountLostError{Path: string(exit.LostMount)}
	}
	return exit, p.err
}
