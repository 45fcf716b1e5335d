package sandbox

import (
	"context"
	"errors"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// recoverCheckout applies the changes that killed runs have left for the checkout of a new sandbox. It comes first, so
// that the new sandbox starts from those changes.
func (m Manager) recoverCheckout(ctx context.Context, spec Spec) {
	// In a hook, the recovered changes would become part of the user's commit, or make it fail.
	if spec.DryRun || gitsync.InCommitHook() {
		return
	}
	ids, _ := m.State.Sessions().IDs() // Beginning the session reports a state directory that cannot be read.
	for _, id := range ids {
		dir := m.State.Session(id)
		record := dir.ReadRecord()
		if record.Checkout == spec.Checkout && !record.IsWarm() && !dir.StaysKept() {
			m.recoverIfKilled(ctx, id)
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
	t := m.withoutWaiting().newTeardown(dead, work)
	if t.unshare(ctx) != nil || work.Status.AwaitsUser || !t.pending().HasChanges() {
		return
	}
	own := m.forSession(ctx, dead.Record)
	if dead.Provider != m.Provider.Name() && !own.canRecoverUnasked(ctx, dead.Record) {
		m.Log.Warnf("run %s on the %s provider was killed, and its changes have not been applied to this checkout; "+
			"`parallel-cc sandbox prune` recovers them", id.Short(), dead.Provider)
		return
	}
	_, _ = own.recoverKilledRun(ctx, dead, work) // A sweep retries a removal that failed.
}

// canRecoverUnasked reports whether a run on some other provider may recover a session of this manager's provider.
func (m Manager) canRecoverUnasked(ctx context.Context, record session.Record) bool {
	// The user's current credentials for a remote provider may be those of another account. That account would deny
	// having the sandbox, and the changes would be given up as lost.
	if m.Provider.Name() != record.Provider || m.Provider.Capabilities().Remote {
		return false
	}
	// The user may have chosen another provider because this one has stopped answering.
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	_, err := m.Provider.Inspect(ctx, record.ID)
	return err == nil || errors.Is(err, provider.ErrNotFound)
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
		m.Log.Alertf("run %s was killed, and its changes are lost: %v", dead.ID.Short(), err)
		return false, nil
	case !t.changesRemain:
		m.Log.Infof("recovered the changes of run %s, which was killed", dead.ID.Short())
	case err != nil:
		m.Log.Alertf("%v; %s", err, hint.Of(err))
	}
	return t.changesRemain, err
}
