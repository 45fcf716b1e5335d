package sandbox

import (
	"context"
	"errors"
	"fmt"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// notRunningError returns the error for a command that needs a running sandbox, given the session's status.
func (h *Handle) notRunningError(status Status) error {
	if h.IsBatch() {
		return h.batchError()
	}
	message := fmt.Sprintf("sandbox %s is not running: %s", h.ID.Short(), status.Explanation())
	if status.hasLostFiles() {
		return hint.New(message+"; its files were deleted with it", hintCommand("kill", h.ID)+" removes what remains")
	}
	return hint.New(message, status.nextStep())
}

// hasLostFiles reports whether the sandbox has ended, before its changes were collected, on a provider where the files
// end with it.
func (s Status) hasLostFiles() bool {
	hasEnded := s.State == Exited || s.State == Vanished
	return hasEnded && s.expiryWarning != "" && s.filesInSandbox && !s.OwnerAlive
}

// nextStep returns what the user can do with a session whose sandbox is not running.
func (s Status) nextStep() string {
	switch {
	case s.State == Unknown:
		return "switch back to " + s.Engine + ", and run the command again"
	case s.State == Hibernated, s.Kept && s.State != Vanished:
		return "start it with " + hintCommand("resume", s.ID)
	case s.Finished && len(s.PendingRefs) > 0:
		return pendingRefsHint(s.Checkout, s.PendingRefs)
	case s.Finished:
		return keepHint
	case s.OwnerAlive:
		return "its run is still in progress; check on it with " + hintCommand("status", s.ID)
	case s.Kept, !s.hasWorkspace:
		return hintCommand("kill", s.ID) + " removes what remains of it"
	case s.hasPendingChanges:
		return "the run has pending changes: " + pendingChangesHint(s.ID)
	}
	return recoveryHint(s.ID)
}

// batchError returns the error for a command that works on a task of a batch, and not on the batch itself.
func (h *Handle) batchError() error {
	match, err := h.manager.State.Sessions().MatchRecord(h.Record)
	if err != nil {
		return err
	}
	return match.BatchError()
}

// finishedError returns the error for a command that needs the pending changes of a run whose session is gone. Nothing
// records whether those changes were applied or discarded.
func (h *Handle) finishedError(ctx context.Context) error {
	refs := h.PendingRefs().List(ctx)
	if len(refs) == 0 {
		return hint.New("run "+h.ID.Short()+" has no pending changes",
			"any changes that it made have already been applied to "+h.Checkout+", or discarded")
	}
	var names []string
	for _, ref := range refs {
		names = append(names, ref.Ref)
	}
	return hint.New("run "+h.ID.Short()+" has no pending changes other than "+workspace.Summarize(names),
		pendingRefsHint(h.Checkout, refs))
}

// CheckHasChanges refuses a batch and a finished run, neither of which holds any changed files.
func (h *Handle) CheckHasChanges(ctx context.Context) error {
	switch {
	case h.IsBatch():
		return h.batchError()
	case h.Finished:
		return h.finishedError(ctx)
	}
	return nil
}

// CheckHasLog refuses a session that has no log, and says why it has none.
func (h *Handle) CheckHasLog() error {
	switch {
	case h.LoadErr != nil:
		return nil // A damaged record cannot say, so whatever log exists is shown.
	case h.Logged && h.OnlyPendingRefs:
		return hint.New("the log of run "+h.ID.Short()+" has been deleted",
			hintCommand("status", h.ID)+" shows its pending refs, which are all that remains")
	case h.Logged:
		return nil
	case h.IsBatch():
		return h.batchError()
	case h.IsWarm():
		return h.checkUsable()
	}
	return hint.New("run "+h.ID.Short()+" has no log: its output was only printed where it was started",
		"only agents, batch tasks and runs with --keep or --detach have a log")
}

// stillRunningError returns the error for a session that cannot be claimed, because its owner is alive.
func stillRunningError(record session.Record) error {
	id := record.ID
	switch {
	case record.IsWarm():
		return hint.New(id.Short()+" is a warm sandbox that no run has used, so it has no changes",
			hintCommand("kill", id)+" removes it")
	case record.IsBatch():
		return hint.New("batch "+id.Short()+" is still running",
			"wait for it to finish, or stop it with "+hintCommand("kill", id))
	}
	return hint.New("run "+id.Short()+" is still running",
		"wait for it to finish, or stop it with "+hintCommand("kill", id))
}

// stillSharedError returns the error for discarding the changes of a sandbox that is kept or detached. It warns that a
// kill applies the changes, which is the opposite of what the user wants.
func (h *Handle) stillSharedError() error {
	work, err := h.LoadWorkspace()
	if err != nil {
		return err
	}
	refusal := errors.New("cannot discard the changes of sandbox " + h.ID.Short() + " until it has been removed")
	kill := hintCommand("kill", h.ID)
	if work != nil && work.NoApply {
		return hint.With(refusal,
			"remove it with "+kill+", then run "+hintCommand("discard", h.ID)+" if changes remain")
	}
	return hint.With(refusal, kill+" removes it, but first applies its changes to the checkout; "+
		"only changes that cannot be applied stay pending")
}
