package client

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"parallel-cc/internal/tunnel"
)

// Grace is how long a command may take to obey TERM or HUP.
const Grace = 10 * time.Second

// Command describes a program to run in a sandbox.
type Command struct {
	// Args is the program and its arguments. Empty means a shell.
	Args []string
	// Env overrides the image's variables; DefaultEnv only fills their gaps.
	Env, DefaultEnv []string
	// EnvFile, PathFirst and Lasting are as in tunnel.Exec.
	EnvFile, PathFirst string
	Lasting            bool
	Dir                string
	Umask              int
	// Timeout ends the command with TERM, and after Grace with KILL.
	Timeout  time.Duration
	Terminal *tunnel.Terminal
	// A nil Stdin is empty, and a nil Stdout discards. A nil Stderr shares the
	// file of stdout, which keeps the order of the two.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Process is a command in progress.
type Process struct {
	controls chan control
	stopped  chan struct{}
	ignored  chan struct{}
	done     chan struct{}
	started  chan struct{}
	exit     atomic.Pointer[tunnel.Exit]
	err      error
}

// Execute runs a command to its end. See Process.Wait.
func (s *Sandbox) Execute(ctx context.Context, command Command) (tunnel.Exit, error) {
	return s.Start(ctx, command).Wait()
}

// Start begins a command and never blocks. Ending ctx kills the command's tree.
func (s *Sandbox) Start(ctx context.Context, command Command) *Process {
	p := &Process{
		controls: make(chan control, 64),
		stopped:  make(chan struct{}, 1),
		ignored:  make(chan struct{}, 1),
		done:     make(chan struct{}),
		started:  make(chan struct{}, 1),
	}
	x := exchange{
		request: tunnel.Request{Exec: &tunnel.Exec{
			Args:           tunnel.Convert[tunnel.Raw](command.Args),
			Env:            tunnel.Convert[tunnel.Raw](command.Env),
			DefaultEnv:     tunnel.Convert[tunnel.Raw](command.DefaultEnv),
			Dir:            tunnel.Raw(command.Dir),
			EnvFile:        tunnel.Raw(command.EnvFile),
			PathPrefix:     tunnel.Raw(command.PathFirst),
			KeepBackground: command.Lasting,
			Umask:          command.Umask,
			Terminal:       command.Terminal,
			MergeStderr:    command.Stderr == nil,
			Timeout:        command.Timeout,
			Grace:          Grace,
		}},
		input:    command.Stdin,
		outputs:  []io.Writer{orDiscard(command.Stdout), orDiscard(command.Stderr)},
		controls: p.controls,
		observe:  p.observe,
	}
	go func() {
		defer close(p.done)
		if p.err = s.carryOut(ctx, x); p.err == nil && p.exit.Load() == nil {
			p.err = errors.New("the sandbox did not say how the command ended")
		}
	}()
	return p
}

func orDiscard(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return w
}

func (p *Process) observe(event tunnel.Event) error {
	switch {
	case event.Started:
		notify(p.started)
	case event.Stopped:
		notify(p.stopped)
	case event.IgnoredInterrupt:
		notify(p.ignored)
	case event.Exit == nil || !event.Exit.Valid() || !p.exit.CompareAndSwap(nil, event.Exit):
		return errInvalidEvent
	}
	return nil
}

func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// IgnoredInterrupt receives when Ctrl-C was typed at a command that ignores SIGINT.
func (p *Process) IgnoredInterrupt() <-chan struct{} { return p.ignored }

// Signal sends sig to the command's process group.
func (p *Process) Signal(sig tunnel.Signal) { p.send(tunnel.Control{Signal: sig}) }

// SignalAndWait is Signal for a caller that is about to stop. It returns once
// the signal has left this process, or after limit.
func (p *Process) SignalAndWait(sig tunnel.Signal, limit time.Duration) {
	select {
	case <-p.send(tunnel.Control{Signal: sig}):
	case <-p.done:
	case <-time.After(limit):
	}
}

// Resize changes the size of the command's terminal, if it has one.
func (p *Process) Resize(size tunnel.Size) { p.send(tunnel.Control{Resize: &size}) }

// send drops what a stalled tunnel cannot take, so that the caller stays free
// to end the command by force.
func (p *Process) send(message tunnel.Control) (sent <-chan struct{}) {
	c := control{message, make(chan struct{})}
	select {
	case p.controls <- c:
	default:
	}
	return c.sent
}

// Started receives once the program has been found, and runs.
func (p *Process) Started() <-chan struct{} { return p.started }

// Stopped receives when the command has been stopped, as by Ctrl-Z.
func (p *Process) Stopped() <-chan struct{} { return p.stopped }

// Exited returns how the command ended, if it has. Output may still be due.
func (p *Process) Exited() (tunnel.Exit, bool) {
	if exit := p.exit.Load(); exit != nil {
		return *exit, true
	}
	return tunnel.Exit{}, false
}

// Done is closed once Wait would not block.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns when the command has ended and all its output is written. A
// command that could not start gives a *tunnel.Failure.
func (p *Process) Wait() (tunnel.Exit, error) {
	<-p.done
	exit, _ := p.Exited()
	if exit.LostMount != "" {
		return exit, &MountLostError{Path: string(exit.LostMount)}
	}
	return exit, p.err
}
