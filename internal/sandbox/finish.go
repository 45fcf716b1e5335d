package sandbox

import (
	"context"
	"errors"

	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/tunnel"
)

// FinishOptions says what the owner has done with its sandbox.
type FinishOptions struct {
	// Idle means that no command of the user's ran.
	Idle bool
	// Export says where a task of a batch leaves its changes. It is ignored for any other sandbox.
	Export ExportOptions
	// Traffic is what the command asked of the proxy, for the report of an audit. It is nil without a proxy.
	Traffic *proxy.Traffic
}

// Finish ends the owner's use of the sandbox. It syncs a sandbox that stays, and tears down any other. The result is
// valid after an error. A sandbox that cannot be removed is not an error: it is left to a sweep, with a warning.
func (o *Owned) Finish(ctx context.Context, options FinishOptions) (Changes, error) {
	defer o.disconnectUnlessLeftToWorker()
	t := o.manager.newTeardown(o.session, o.work)
	if !o.role.isShared() {
		return o.tearDown(ctx, t, options)
	}
	o.keepSession = true
	if o.dir.IsKept() || o.dir.KillRequested() { // The process that kills a shared sandbox also tears it down.
		return o.leaveRunning(ctx, options)
	}
	err := t.unshare(ctx)
	if errors.Is(err, errKept) { // A hibernation has just made the sandbox kept.
		return o.leaveRunning(ctx, options)
	}
	if err != nil {
		return Changes{}, err
	}
	return o.tearDown(ctx, t, options)
}

// leaveRunning syncs a shared sandbox for the last time as its owner.
func (o *Owned) leaveRunning(ctx context.Context, options FinishOptions) (Changes, error) {
	kept := !o.dir.KillRequested()
	if o.spec.Group != nil {
		changes, err := o.exportFromKept(ctx, options.Export)
		changes.Kept = kept
		return changes, err
	}
	changes, err := o.syncAfterCommand(ctx)
	changes.Kept = kept
	if !options.Idle {
		o.recordOwnFiles(ctx, o.spec.Description.Detached)
	}
	return changes, err
}

// exportFromKept exports the changes of a task whose sandbox stays. The changes stay in that sandbox too.
func (o *Owned) exportFromKept(ctx context.Context, options ExportOptions) (Changes, error) {
	var changes Changes
	set := o.changes()
	err := o.syncer().withCollected(ctx, o.guest, func() error {
		changes.Review = o.review(ctx)
		changes.Export = o.spec.Group.export(ctx, set, options)
		changes.Pending = set.pending().HasChanges()
		changes.ApplyResult = changes.Export.importBranch(ctx, set, options.Branch, changes.ApplyResult)
		return nil
	})
	set.recordPendingRefs(changes.ApplyResult)
	return changes, err
}

func (o *Owned) tearDown(ctx context.Context, t *teardown, options FinishOptions) (Changes, error) {
	changes := Changes{Audit: o.endAudit(ctx, options.Traffic)}
	t.audit = changes.Audit
	t.guest = o.guestToCollectFrom(ctx)
	t.interruptible = true
	// A batch and an audit tell the user about pending changes themselves, after their reports.
	t.quiet = o.spec.Group != nil || changes.Audit != nil
	t.release = func(ctx context.Context) bool {
		defer o.disconnectUnlessLeftToWorker()
		o.manager.Log.Debugf("the command has ended, and its changes are on the host")
		return o.releaseSandbox(ctx)
	}
	t.beforeApply = func(ctx context.Context) {
		changes.Review = o.review(ctx)
		if o.spec.Group == nil {
			return
		}
		changes.Export = o.spec.Group.export(ctx, t.changeSet, options.Export)
		t.pending().DropIfTrivial()
		t.result = changes.Export.importBranch(ctx, t.changeSet, options.Export.Branch, t.result)
	}
	err := t.run(ctx, applyUnlessHeld)
	changes.ApplyResult = t.result
	o.keepSession = t.keepsSession()
	if t.removalErr != nil {
		o.warnOfLeftovers(t.removalErr)
		return changes, err
	}
	o.sweep.wait(ctx)
	return changes, err
}

// guestToCollectFrom stops new commands from starting, and returns the tunnel through which to collect a copy's
// changes. If `sandbox exec` may have processes in the sandbox it disconnects and returns nil, so that the teardown
// stops the sandbox first and nothing changes the files while they are collected.
func (o *Owned) guestToCollectFrom(ctx context.Context) *client.Client {
	if o.work == nil {
		return nil
	}
	// The mark comes first, so that a command which connects after the count is refused.
	markErr := o.session.MarkEnding()
	if !o.work.Copy {
		return o.guest
	}
	if markErr == nil && !o.role.isShared() {
		answer, _ := o.guest.Examine(ctx, tunnel.Examine{}) // The collection deals with a lost tunnel.
		if answer.Tunnels <= 1 {
			return o.guest
		}
	}
	o.disconnect()
	return nil
}

// Close gives up the session. It removes the session unless Finish has left the sandbox or some changes behind.
func (o *Owned) Close() {
	defer o.warm.close()
	defer o.disconnect()
	if o.keepSession {
		_ = o.session.Save() // Without a recorded end, the run shows as failed.
		o.session.Release()
		return
	}
	if err := o.removeSession(); err != nil {
		o.warnOfLeftovers(err)
	}
}

func (o *Owned) warnOfLeftovers(err error) {
	o.manager.Log.Warnf("cleanup failed: %v; the next run tries again, and so does `parallel-cc sandbox prune`", err)
}
