package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"parallel-cc/internal/deliver"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/tunnel"
)

// delivery decides whether a run's changes are committed and published. They are only if the command succeeded, and
// nothing has interrupted the run at any time since.
type delivery struct {
	// branch is nil for a run that has entered no branch, whose delivery then does nothing.
	branch  *deliver.Branch
	owned   *sandbox.Owned
	signals *signals.Source
}

// interruption returns the reason that a run whose command has ended must deliver no more, or nil.
func (d delivery) interruption() error {
	if d.owned.Dir().KillRequested() {
		return sandbox.KilledError()
	}
	if sig := d.signals.Latest(); sig != 0 {
		return signals.InterruptedError{Signal: sig}
	}
	return nil
}

// failIfInterrupted makes a failure of an interrupted run that exited with 0. That exit code would tell a script that
// the branch is there.
func (d delivery) failIfInterrupted(result Result) Result {
	if d.branch == nil {
		return result
	}
	switch {
	case result.Succeeded():
		cause := d.interruption()
		if cause == nil {
			return result
		}
		result.Outcome = interruptedBy(result.Outcome, cause)
	case result.Reason == session.Interrupted && result.ExitCode == 0:
		result.ExitCode = cmp.Or(result.Received, tunnel.SIGINT).ExitCode()
	default:
		return result
	}
	result.Problem = hint.New("the run was interrupted, so its changes were not committed to "+d.branch.Name(),
		"the changed files are kept; see `git status`")
	return result
}

// commit must be called while the sandbox is still running.
func (d delivery) commit(ctx context.Context, result Result) deliver.Result {
	if d.branch == nil {
		return deliver.Result{}
	}
	if !result.Succeeded() {
		return d.branch.Abandon(ctx)
	}
	return d.branch.Commit(ctx, d.describe(result))
}

func (d delivery) describe(result Result) deliver.Run {
	return deliver.Run{Session: result.Session, Duration: result.Duration, Shared: d.owned.IsShared()}
}

// publish pushes the branch and opens its pull request. A signal or a kill request cancels that.
func (d delivery) publish(ctx context.Context, result Result) Result {
	if !result.Succeeded() || result.Delivered.Branch == "" || result.Delivered.Err != nil {
		return result
	}
	if cause := d.interruption(); cause != nil {
		result.Outcome = interruptedBy(result.Outcome, cause)
		result.Problem = hint.With(
			fmt.Errorf("the changes were committed to %s, but not pushed: %w", result.Delivered.Branch, cause),
			"to publish them, push that branch and open a pull request")
		return result
	}
	stopKillWatch := d.signals.WatchKill(d.owned.Dir().KillRequested)
	defer stopKillWatch()
	// Interrupt's own error is dropped, because the error of Publish says how far it got.
	_ = d.signals.Interrupt(ctx, func(ctx context.Context) error {
		url, err := d.branch.Publish(ctx, d.describe(result), result.Changes.ApplyResult)
		result.Delivered.PullRequest = url
		result.Delivered.Err = err
		return nil
	})
	if cause := d.interruption(); cause != nil && result.Delivered.Err != nil {
		result.Outcome = interruptedBy(result.Outcome, cause)
		result.Problem = result.Delivered.Err
	}
	return result
}

// interruptedBy turns the outcome of a command that succeeded into that of an interrupted run.
func interruptedBy(outcome supervise.Outcome, cause error) supervise.Outcome {
	outcome.Reason = supervise.ReasonOf(cause)
	outcome.Received = tunnel.SIGTERM
	if interrupted, ok := errors.AsType[signals.InterruptedError](cause); ok {
		outcome.Received = interrupted.Signal
	}
	outcome.ExitCode = outcome.Received.ExitCode()
	outcome.Interrupted = outcome.Received == tunnel.SIGINT
	return outcome
}

// withImportFailure fails the delivery of a task whose branch was committed in the sandbox, but did not reach the host.
func withImportFailure(result Result) Result {
	export := result.Changes.Export
	if export == nil || export.BranchErr == nil {
		return result
	}
	result.Delivered.Err = fmt.Errorf("could not create branch %s: %w", result.Delivered.Branch, export.BranchErr)
	result.Delivered.Branch = ""
	return result
}
