package supervise

import (
	"cmp"
	"errors"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/tunnel"
)

// These are parallel-cc's own exit codes. They mean the same as in timeout(1) and the shells.
const (
	ExitTimeout       = 124
	ExitFailure       = 125
	ExitNotExecutable = 126
	ExitNotFound      = 127
)

// ErrTimedOut is wrapped by the error of any step that reached the command's timeout.
var ErrTimedOut = errors.New("timed out")

// Outcome is how a command ended.
type Outcome struct {
	// Reason is empty if no command was started.
	Reason   session.EndReason
	ExitCode int
	Duration time.Duration
	// Signal is the signal that killed the command, if one did.
	Signal tunnel.Signal
	// Received is the last signal that asked parallel-cc to end, if one did.
	Received tunnel.Signal
	// Problem explains an ExitCode that is not the command's own choice. It is ErrTimedOut itself for the command's
	// timeout, and a *tunnel.Failure for a program that is missing or cannot be executed.
	Problem error
	// OOMKilled means that the kernel killed a process of the sandbox for lack of memory.
	OOMKilled bool
	// PidsExhausted means that the command failed after the sandbox had reached its limit of processes.
	PidsExhausted bool
	// Interrupted means that the user's Ctrl-C killed the command.
	Interrupted bool
	// InRawMode means that the command failed after a Ctrl-C that raw mode kept from the other processes of the job.
	InRawMode bool
	// Drained means that all of the command's output has been written, and that no further write will follow.
	Drained bool
}

// Succeeded reports whether the command ran to its own end, and exited with 0. Only then are its changes committed.
func (o Outcome) Succeeded() bool { return o.Reason == session.Exited && o.ExitCode == 0 }

// CutShort reports whether something other than the command decided when the command ended.
func (o Outcome) CutShort() bool { return o.Reason != "" && o.Reason != session.Exited }

// ReasonOf returns the reason to record for an error that ended a command or a run.
func ReasonOf(err error) session.EndReason {
	if classified, ok := errors.AsType[session.EndError](err); ok {
		return classified.Reason
	}
	switch {
	case err == nil:
		return session.Exited
	case signals.IsInterrupted(err):
		return session.Interrupted
	case errors.Is(err, ErrTimedOut):
		return session.TimedOut
	case errors.As(err, new(*budget.ExceededError)):
		return session.OverBudget
	case errors.Is(err, client.ErrLost), errors.As(err, new(*client.MountLostError)):
		return session.SandboxStopped
	}
	return session.Errored
}

// outcome decides why the command ended, and makes the exit code agree with that reason.
func (s *supervisor) outcome() (Outcome, error) {
	outcome, err := s.outcomeOfExit()
	lost := errors.Is(err, client.ErrLost)
	stopCause := s.stopCause(lost)
	switch {
	case s.haltReason != nil && s.received == 0:
		outcome.Reason = ReasonOf(s.haltReason)
		outcome.ExitCode = ExitFailure
		outcome.Signal = 0
		outcome.Problem = s.haltReason
	case err != nil && (!lost || stopCause == nil):
		outcome.Reason = ReasonOf(err)
	case outcome.Reason == session.TimedOut:
	case stopCause != nil:
		return outcome.stoppedBy(stopCause, lost), nil
	case s.received != 0 || s.stdoutClosed || s.tty.typedInterrupt():
		outcome.Reason = session.Interrupted
	default:
		outcome.Reason = session.Exited
	}
	return outcome, err
}

// outcomeOfExit translates the guest's report of the command's end. It sets Reason only for a timeout.
func (s *supervisor) outcomeOfExit() (Outcome, error) {
	exit, err := s.process.Wait()
	outcome := Outcome{
		ExitCode:  exit.Code,
		Duration:  time.Since(s.started),
		Signal:    exit.Signal,
		Received:  s.received,
		OOMKilled: exit.OOMKilled,
		Drained:   err == nil,
	}
	failure, failedToStart := errors.AsType[*tunnel.Failure](err)
	switch {
	case s.outputErr != nil:
		return outcome, s.outputErr
	case exit.TimedOut || errors.Is(err, ErrTimedOut):
		outcome.Reason = session.TimedOut
		outcome.ExitCode = ExitTimeout
		outcome.Problem = ErrTimedOut
	case errors.Is(err, errForced) || (err == nil && s.stdoutClosed):
		outcome.Signal = s.forcingSignal()
		outcome.ExitCode = outcome.Signal.ExitCode()
	case failedToStart && isTooLong(failure):
		outcome.ExitCode = ExitNotExecutable
		outcome.Problem = tooLongError(s.options.Command)
		return outcome, nil
	case failedToStart:
		return outcome.notStarted(failure)
	case err != nil:
		return outcome, err
	default:
		outcome.PidsExhausted = exit.PidsExhausted && exit.Code != 0
	}
	outcome.InRawMode = s.tty.typedInterrupt() && outcome.ExitCode != 0 && outcome.Reason != session.TimedOut
	outcome.Interrupted = outcome.Signal == tunnel.SIGINT && (s.received == tunnel.SIGINT || outcome.InRawMode)
	return outcome, nil
}

// forcingSignal returns the signal to report for a command that the supervisor gave up on.
func (s *supervisor) forcingSignal() tunnel.Signal {
	if s.stdoutClosed {
		return cmp.Or(s.received, tunnel.SIGPIPE)
	}
	return s.received
}

// stopCause returns the reason that the sandbox was stopped under the command, or nil if it was not.
func (s *supervisor) stopCause(lost bool) error {
	exit, _ := s.process.Exited()
	cause := s.sandbox.StopCause(s.started, lost || exit.Stopping)
	if cause == nil && exit.Stopping {
		// The sandbox has been resumed since then, while this process was stopped.
		return session.EndError{Err: errors.New("the sandbox was stopped"), Reason: session.SandboxStopped}
	}
	return cause
}

// notStarted gives a program that could not be started the exit code that a shell would give it.
func (o Outcome) notStarted(failure *tunnel.Failure) (Outcome, error) {
	switch failure.Reason {
	case tunnel.NotFound:
		o.ExitCode = ExitNotFound
	case tunnel.NotExecutable:
		o.ExitCode = ExitNotExecutable
	default:
		return o, failure
	}
	o.Problem = failure
	return o, nil
}

// stoppedBy makes a failure of a command whose sandbox was stopped under it, even if the command exited with 0. lost
// means that the command's exit status never arrived.
func (o Outcome) stoppedBy(cause error, lost bool) Outcome {
	o.Reason = ReasonOf(cause)
	o.Problem = cause
	switch {
	case o.Reason == session.TimedOut:
		o.ExitCode = ExitTimeout
	case lost:
		o.ExitCode = ExitFailure
	case o.ExitCode == 0:
		o.ExitCode = tunnel.SIGTERM.ExitCode()
	}
	return o
}
