// Package supervise runs one command in a sandbox so that it behaves like a local process. It connects the terminal,
// forwards signals and job control, enforces the timeout, and reports why the command ended.
package supervise

import (
	"context"
	"errors"
	"fmt"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/tunnel"
)

const (
	// brokenPipeGrace is how long a command that ignores SIGPIPE may run after its stdout has lost its reader.
	brokenPipeGrace = time.Second
	// timeoutSlack is the time beyond client.Grace that the guest gets to end a command which has timed out.
	timeoutSlack = 2 * time.Second
)

// errForced is the cause with which the supervisor gives up on a command.
var errForced = errors.New("forced")

// Sandbox is the part of a sandbox that the supervisor needs.
type Sandbox interface {
	// Exec starts a command. Cancelling ctx kills the command.
	Exec(ctx context.Context, command client.Command) *client.Process
	// StopCause returns the reason that the sandbox is being stopped under a command that began at started, or nil.
	// stopping means that the sandbox is known to be stopping.
	StopCause(started time.Time, stopping bool) error
}

// Options describes a command, and what can end it.
type Options struct {
	// Command's Timeout is enforced by the guest, and again here in case the guest cannot be heard.
	Command client.Command
	// Console connects the command to the user's terminal and stdin. It is nil for a command that has neither.
	Console *Console
	Signals *signals.Source
	// ModelHalted and OverBudget each receive a reason to end the command early. Either may be nil.
	ModelHalted, OverBudget <-chan error
	// OnStart, if set, is called once the command's program has been found and is running.
	OnStart func()
	// CheckOutput, if set, is called when the command has ended. Its error fails the command as lost output does.
	CheckOutput func() error
}

// Run runs a command to its end. The error is a failure of parallel-cc or the sandbox, and not of the command. The
// outcome is valid even with an error.
func Run(ctx context.Context, sandbox Sandbox, options Options) (Outcome, error) {
	ctx, force := context.WithCancelCause(ctx)
	defer force(nil)
	jobEvents, stopWatching := options.Signals.WatchJobControl()
	defer stopWatching()
	command := options.Command
	tty := attachTerminal(options.Console, &command)
	defer tty.close()

	s := &supervisor{options: options, sandbox: sandbox, tty: tty, force: force, started: time.Now()}
	s.process = sandbox.Exec(ctx, command)
	var deadline <-chan time.Time
	if command.Timeout > 0 {
		deadline = time.After(command.Timeout)
	}
	for {
		select {
		case sig := <-options.Signals.C():
			s.handleSignal(signals.Number(sig))
		case event := <-jobEvents:
			tty.forwardJobControl(s.process, signals.JobSignal(event))
		case <-s.process.Started():
			s.notifyStart()
		case <-s.process.Stopped():
			tty.stopWithCommand(s.process)
		case <-s.process.IgnoredInterrupt():
			s.handleSignal(tunnel.SIGINT)
		case failure := <-tty.writeFailures():
			s.handleWriteFailure(failure)
		case reason := <-options.ModelHalted:
			s.halt(reason)
		case reason := <-options.OverBudget:
			s.halt(reason)
		case <-deadline:
			deadline = s.handleDeadline()
		case <-s.process.Done():
			s.handleLastEvents()
			return s.outcome()
		}
	}
}

// supervisor holds what has happened to one command so far.
type supervisor struct {
	options Options
	sandbox Sandbox
	process *client.Process
	tty     *attachment
	started time.Time
	// force gives up on the command, which makes the guest kill it.
	force      context.CancelCauseFunc
	escalation signals.Escalation

	// received is the last signal that asked parallel-cc to end.
	received tunnel.Signal
	// overdue means that the command's timeout has passed.
	overdue bool
	// stdoutClosed means that the reader of stdout has gone.
	stdoutClosed bool
	// outputErr is the reason that some of the command's output was lost.
	outputErr error
	// haltReason is the reason that a budget or the model's broker ended the command.
	haltReason error
}

func (s *supervisor) notifyStart() {
	if s.options.OnStart != nil {
		s.options.OnStart()
	}
}

func (s *supervisor) handleSignal(sig tunnel.Signal) {
	s.received = sig
	switch s.escalation.Next(sig) {
	case signals.Ignore:
		return
	case signals.Terminate:
		s.forceAfter(client.Grace)
	case signals.Force:
		s.force(errForced)
	}
	s.process.Signal(sig)
}

func (s *supervisor) forceAfter(grace time.Duration) {
	time.AfterFunc(grace, func() { s.force(errForced) })
}

// halt ends a command that may spend no more.
func (s *supervisor) halt(reason error) {
	if s.haltReason != nil {
		return
	}
	s.haltReason = reason
	s.process.Signal(tunnel.SIGTERM)
	s.forceAfter(client.Grace)
}

// handleWriteFailure does to the command what the failed write would have done to a local process.
func (s *supervisor) handleWriteFailure(failure writeFailure) {
	switch {
	case IsClosedPipe(failure.err) && !failure.isStdout:
		s.process.Signal(tunnel.SIGPIPE) // A command that ignores this can go on without its stderr.
	case IsClosedPipe(failure.err):
		s.stdoutClosed = true
		s.process.Signal(tunnel.SIGPIPE)
		s.forceAfter(brokenPipeGrace)
	case failure.isHangUp():
		if s.received != tunnel.SIGHUP {
			s.handleSignal(tunnel.SIGHUP)
		}
	default:
		err := fmt.Errorf("cannot write the command's output: %w", failure.err)
		s.outputErr = hint.With(err, "free some disk space, or redirect the output somewhere else")
		s.handleSignal(tunnel.SIGTERM)
	}
}

// handleDeadline enforces the timeout when a stalled engine or reader keeps the guest's own enforcement from showing.
// It returns when to call it again. It takes two steps so that, if this process was stopped past the deadline, there is
// time to learn that the command had ended before then.
func (s *supervisor) handleDeadline() <-chan time.Time {
	if !s.overdue {
		s.overdue = true
		return time.After(client.Grace + timeoutSlack)
	}
	if exit, exited := s.process.Exited(); !exited || exit.TimedOut {
		s.force(ErrTimedOut)
	}
	return nil
}

// handleLastEvents handles the events that were still waiting when the command ended.
func (s *supervisor) handleLastEvents() {
	if len(s.process.Started()) > 0 {
		s.notifyStart()
	}
	if failures := s.tty.writeFailures(); len(failures) > 0 {
		s.handleWriteFailure(<-failures)
	}
	if s.haltReason == nil && len(s.options.ModelHalted) > 0 {
		s.haltReason = <-s.options.ModelHalted
	}
	if s.options.CheckOutput == nil {
		return
	}
	if err := s.options.CheckOutput(); err != nil {
		s.outputErr = err
	}
}
