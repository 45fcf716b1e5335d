package run

import (
	"errors"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/session"
)

// endError is an error that ended a command, with the reason to record for it.
type endError struct {
	error
	reason session.EndReason
}

func (e endError) Unwrap() error { return e.error }

// reasonOf classifies an error that ended a command or a run.
func reasonOf(err error) session.EndReason {
	if classified, ok := errors.AsType[endError](err); ok {
		return classified.reason
	}
	switch {
	case err == nil:
		return session.Exited
	case errors.As(err, new(InterruptedError)):
		return session.Interrupted
	case errors.Is(err, errTimedOut):
		return session.TimedOut
	case errors.As(err, new(*budget.ExceededError)):
		return session.OverBudget
	case errors.Is(err, client.ErrLost), errors.As(err, new(*client.MountLostError)):
		return session.SandboxStopped
	}
	return session.Errored
}

// Succeeded reports whether the command ran to its own end, and exited with 0.
// Only then is its result committed or published.
func (o Outcome) Succeeded() bool { return o.Reason == session.Exited && o.ExitCode == 0 }

// cutShort reports whether something other than the command decided when it ended.
func (o Outcome) cutShort() bool { return o.Reason != "" && o.Reason != session.Exited }

// endOf returns what is recorded of a run. err is our own failure, if any.
func endOf(result Result, err error) session.End {
	end := session.End{At: time.Now().UTC(), ExitCode: result.ExitCode, StoredReason: result.Reason}
	if err == nil && result.Succeeded() {
		err = result.Delivered.Err
	}
	if err == nil {
		return end
	}
	end.ExitCode = ExitFailure
	if interrupted, ok := errors.AsType[InterruptedError](err); ok {
		end.ExitCode = interrupted.Signal.ExitCode()
	}
	if !result.cutShort() {
		end.StoredReason = reasonOf(err)
	}
	return end
}

// withCause puts the cause of a command's early end before a later failure,
// which usually follows from it.
func (o Outcome) withCause(later error) error {
	if later == nil || !o.cutShort() {
		return later
	}
	return errors.Join(o.Problem, later)
}
