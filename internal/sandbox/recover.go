package sandbox

import (
	"context"
	"errors"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// recoverCheckout applies the changes that killed runs, on any provider, have left for the checkout of a new sandbox.
// It comes first, so that the new sandbox starts from those changes.
func (m Manager) recoverCheckout(ctx context.Context, spec Spec) {
	if spec.DryRun {
		return
	}
	ids, _ := m.State.Sessions().IDs() // Beginning the session reports a state directory that cannot be read.
	for _, id := range ids {
		dir := m.State.Session(id)
		record := dir.ReadRecord()
		if record.Checkout != spec.Checkout || dir.StaysKept() {
			continue
		}
		if own := m.forSession(ctx, record); own.Provider.Name() == record.Provider {
			own.recoverIfKilled(ctx, id)
		}
	}
}

// recoverIfKilled recovers a session if its owner is dead and it has changes that are not held for the user.
func (m Manager) recoverIfKilled(ctx context.Context, id provider.ID) {
	dead, err := m.State.Sessions().Claim(id)
	if err != nil {
		return
	}
	defer dead.Release()
	work, _ := workspace.LoadRecord(dead.Dir.WorkspaceDir()) // A sweep reports a damaged record.
	if work == nil {
		return
	}
	t := m.newTeardown(dead, work)
	if t.unshare(ctx) != nil || work.Status.AwaitsUser || !t.pending().HasChanges() {
		return
	}
	_, _ = m.recoverKilledRun(ctx, dead, work) // A sweep retries a removal that failed.
}

// recoverKilledRun does the teardown that a dead owner did not, and tells the user how that went. Its callers have jobs
// of their own, so they need not report an error if changes remain.
func (m Manager) recoverKilledRun(
	ctx context.Context, dead *session.Session, work *workspace.Record,
) (changesRemain bool, err error) {
	t := m.newTeardown(dead, work)
	err = t.runAndClose(ctx, applyUnlessHeld)
	switch {
	case errors.Is(err, provider.ErrFilesGone):
		m.Log.Alertf("the work of the run %s, which was killed, is lost: %v", dead.ID.Short(), err)
		return false, nil
	case !t.changesRemain:
		m.Log.Infof("recovered the work of the run %s, which was killed", dead.ID.Short())
	case err != nil:
		m.Log.Alertf("%v; %s", err, hint.Of(err))
	}
	return t.changesRemain, err
}
