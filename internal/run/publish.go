package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
)

// lateInterruption returns why a run whose command has ended must deliver no more, or nil.
func (r *run) lateInterruption(signals *signals) error {
	if r.Store.Condemned(r.session.ID) {
		return killedError()
	}
	if sig := signals.latest(); sig != 0 {
		return InterruptedError{sig}
	}
	return nil
}

// interrupt turns the outcome of a command that succeeded into that of an interrupted run.
func (o *Outcome) interrupt(cause error) {
	o.Reason = reasonOf(cause)
	o.Received = tunnel.SIGTERM
	if interrupted, ok := errors.AsType[InterruptedError](cause); ok {
		o.Received = interrupted.Signal
	}
	o.ExitCode = o.Received.ExitCode()
	o.Interrupted = o.Received == tunnel.SIGINT
	o.Problem = cause
}

// withholdCommit fails a run that is to commit, if it has been interrupted. The
// command's own exit code of 0 would tell a script that the branch is there.
func (r *run) withholdCommit(signals *signals, result *Result) {
	if r.branch == nil || result.Idle {
		return
	}
	switch {
	case result.Succeeded():
		cause := r.lateInterruption(signals)
		if cause == nil {
			return
		}
		result.interrupt(cause)
	case result.Reason == session.Interrupted && result.ExitCode == 0:
		result.ExitCode = cmp.Or(result.Received, tunnel.SIGINT).ExitCode()
	default:
		return
	}
	result.Problem = hint.New("the run was interrupted, so its changes were not committed to "+r.branch.name, "its files are kept; see `git status`")
}

// publishIfDue pushes the branch and opens its pull request, unless the run is
// interrupted at any time until that is done.
func (r *run) publishIfDue(ctx context.Context, signals *signals, result *Result) {
	delivered := &result.Delivered
	if !result.Succeeded() || !r.Delivery.GitLive || delivered.Branch == "" || delivered.Err != nil {
		return
	}
	if cause := r.lateInterruption(signals); cause != nil {
		result.interrupt(cause)
		result.Problem = hint.With(fmt.Errorf("the work is committed to %s, but was not pushed: %w", delivered.Branch, cause),
			"to publish it, push that branch and open a pull request")
		return
	}
	stopHeeding := signals.heed(func() bool { return r.Store.Condemned(r.session.ID) })
	defer stopHeeding()
	_ = signals.interrupt(ctx, 0, func(ctx context.Context) error { // lateInterruption has the signal
		delivered.PullRequest, delivered.Err = r.publish(ctx, result.Duration)
		return nil
	})
	if cause := r.lateInterruption(signals); cause != nil && delivered.Err != nil {
		result.interrupt(cause)
		result.Problem = delivered.Err
	}
}
