package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"parallel-cc/internal/audit"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/pathspec"
)

// removalTimeout bounds the wait for a provider to remove a sandbox.
const removalTimeout = 30 * time.Second

// errKept means that a sandbox may not be torn down, because it is kept.
var errKept = errors.New("the sandbox is kept")

// disposition says what a teardown does with the sandbox's changes.
type disposition int

const (
	// applyUnlessHeld applies the changes, unless they are held for the user to review.
	applyUnlessHeld disposition = iota
	// applyNow applies the changes at the user's request, even if they were held.
	applyNow
	// applyForced is applyNow that also takes the sandbox's side of each conflict.
	applyForced
	// leaveChanges neither collects nor applies the changes. A later teardown finds them.
	leaveChanges
	// discardChanges deletes the changes for good.
	discardChanges
)

// teardown ends one session that this process owns. It needs only what the session has stored, and can be repeated
// after a failure or a kill at any point. It never deletes the only copy of a change, except for discardChanges.
type teardown struct {
	// The work of the changeSet is nil if no command can have run.
	changeSet
	session *session.Session
	// hasSandbox is false if the sandbox is known to be gone, so that the provider need not be reachable.
	hasSandbox bool

	// The next seven fields are options, whose zero values suit a session whose owner is dead.

	// guest is a tunnel through which to collect a copy. Without it, a new sandbox is started on the same files.
	guest *client.Client
	// release is called between the collection and the removal. It reports whether another process does the removal.
	release func(context.Context) bool
	// beforeApply is called once the changes are on the host and the sandbox can no longer alter them.
	beforeApply func(context.Context)
	// interruptible lets a cancellation abandon the removal, so that a stalled engine cannot hold up the user.
	interruptible bool
	// quiet leaves out the message that changes are pending.
	quiet bool
	// paths, unless it is empty, limits which changes are applied.
	paths pathspec.List
	// audit is the report to complete. Without it, an audited run's stored report is read.
	audit *audit.Report

	result workspace.ApplyResult
	// changesRemain means that the session still holds changes.
	changesRemain bool
	// removalErr is the reason that the sandbox still exists.
	removalErr error
}

func (m Manager) newTeardown(owned *session.Session, work *workspace.Record) *teardown {
	return &teardown{
		changeSet:  changeSet{manager: m, record: owned.Record, work: work},
		session:    owned,
		hasSandbox: work == nil || !work.Status.AwaitsUser,
	}
}

// run removes the sandbox, and deals with its changes. The error concerns the changes; see also removalErr.
func (t *teardown) run(ctx context.Context, what disposition) error {
	if t.work == nil || what == leaveChanges || what == discardChanges {
		t.removeWithoutApplying(ctx, what)
		return nil
	}
	collectErr := t.collect(ctx)
	// The sandbox goes before its private git directories are read, so that nothing still writes to them.
	t.removalErr = t.removeSandbox(ctx, what)
	if collectErr != nil {
		return t.settle(ctx, collectErr)
	}
	t.completeAudit(ctx)
	if t.beforeApply != nil {
		t.beforeApply(ctx)
	}
	return t.settle(ctx, t.apply(ctx, what))
}

// runAndClose is run followed by the removal of the session, if nothing is left in it. The error covers all three.
func (t *teardown) runAndClose(ctx context.Context, what disposition) error {
	err := t.run(ctx, what)
	if t.keepsSession() {
		return errors.Join(err, t.removalErr)
	}
	return errors.Join(err, t.session.Remove())
}

// keepsSession reports whether the session must stay, so that a later process finds what run has left.
func (t *teardown) keepsSession() bool { return t.changesRemain || t.removalErr != nil }

// unshare makes a shared sandbox one that only this process may change. It fails with errKept if the sandbox is kept
// and nobody has asked to kill it.
func (t *teardown) unshare(ctx context.Context) error {
	unlock, err := t.manager.locks().lockKept(ctx, t.session.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unlock()
	if t.session.Dir.StaysKept() {
		return errKept
	}
	if t.work != nil {
		if err := t.work.Reload(); err != nil {
			return err
		}
	}
	return t.session.Dir.RemoveKept()
}

func (t *teardown) removeWithoutApplying(ctx context.Context, what disposition) {
	t.removalErr = t.removeSandbox(ctx, what)
	if t.removalErr != nil || t.work == nil {
		return
	}
	if what == leaveChanges && (t.work.Status.AwaitsUser || t.pending().HasChanges()) {
		t.changesRemain = true
		return
	}
	_ = t.pending().Discard(ctx) // This is for the pins. The workspace's record goes with the session.
}

// collect downloads the changes of a copy, unless they are on the host already.
func (t *teardown) collect(ctx context.Context) error {
	if !t.work.NeedsSandbox() {
		return nil
	}
	log := t.manager.Log
	log.Status("collecting the sandbox's changes")
	defer log.Status("")
	if t.guest != nil {
		if err := t.collectFrom(ctx, t.guest); !errors.Is(err, client.ErrLost) {
			return err
		}
	}
	guest, err := t.reopen(ctx)
	if err != nil {
		return err
	}
	defer guest.Close()
	return t.collectFrom(ctx, guest)
}

func (t *teardown) collectFrom(ctx context.Context, guest *client.Client) error {
	warnings, err := workspace.Collect(ctx, t.work, guest)
	t.result.Warnings = warnings
	return err
}

// reopen replaces the sandbox with a new one on the same copy of the workspace, in which no command has run.
func (t *teardown) reopen(ctx context.Context) (*client.Client, error) {
	if err := t.removeFromProvider(ctx, leaveChanges); err != nil {
		return nil, err
	}
	_ = t.session.MarkEnding() // This fails only on a disk that has no room for the changes either.
	owner, err := t.manager.State.OwnerLabel()
	if err != nil {
		return nil, err
	}
	original := t.work.Sandbox
	_, err = t.manager.Provider.Create(ctx, provider.Spec{
		ID:              t.session.ID,
		Owner:           owner,
		Image:           original.Image,
		User:            original.User,
		Runtime:         original.Runtime,
		Remote:          original.Remote,
		Container:       original.Container,
		WorkspaceVolume: true,
		ReuseVolume:     true,
	})
	if err != nil {
		return nil, err
	}
	return client.Connect(ctx, t.manager.Provider, t.session.ID)
}

func (t *teardown) removeSandbox(ctx context.Context, what disposition) error {
	if t.release != nil && t.release(ctx) {
		return nil
	}
	if !t.hasSandbox {
		return nil
	}
	if !t.interruptible {
		ctx = context.WithoutCancel(ctx)
	}
	return t.removeFromProvider(ctx, what)
}

// removeFromProvider removes the sandbox, but keeps its volume if that holds the only copy of changes that are wanted.
func (t *teardown) removeFromProvider(ctx context.Context, what disposition) error {
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	p := t.manager.Provider
	volumes := p.Features().Volumes
	if volumes != nil && what != discardChanges && t.work != nil && t.work.NeedsSandbox() {
		return volumes.RemoveKeepVolumes(ctx, t.session.ID)
	}
	return p.Destroy(ctx, t.session.ID)
}

// holdForUser ends the sandbox, and stores its changes so that no later run applies them unasked.
func (t *teardown) holdForUser(ctx context.Context) error {
	// The order of the arguments is the order of the steps. The sandbox is removed even if the collection failed.
	if err := errors.Join(t.collect(ctx), t.removeSandbox(ctx, leaveChanges)); err != nil {
		return err
	}
	t.hasSandbox = false
	t.completeAudit(ctx)
	return t.pending().KeepForUser(ctx)
}

// apply applies the collected changes to the checkout, or marks them as pending if they are held for review.
func (t *teardown) apply(ctx context.Context, what disposition) error {
	respectHold := what == applyUnlessHeld
	if respectHold && t.work.Status.AwaitsUser {
		t.result.Pending = true
		return nil
	}
	if t.work.Copy && !t.pending().HasChanges() {
		return nil
	}
	if respectHold && t.work.NoApply {
		t.result.Pending = true
		return nil
	}
	options := t.applyOptions(what == applyForced)
	options.Paths = t.paths
	result, err := t.pending().Apply(ctx, options)
	result.Warnings = append(t.result.Warnings, result.Warnings...)
	t.result = result
	return err
}

// settle tells the user what became of the changes, and stores those that remain. failure is the reason that they
// were not collected or applied, if any. The returned error says how to get at them.
func (t *teardown) settle(ctx context.Context, failure error) error {
	ctx = context.WithoutCancel(ctx)
	t.report(t.result)
	if failure == nil && !t.result.Pending {
		return t.pending().Discard(ctx)
	}
	if errors.Is(failure, provider.ErrFilesGone) {
		return errors.Join(failure, t.pending().Discard(ctx))
	}

	t.changesRemain = true
	id := t.session.ID
	next := pendingChangesHint(id)
	if len(t.result.Conflicts) > 0 {
		next = conflictsHint(id)
	}
	if failure == nil && !t.quiet {
		t.manager.Log.Alertf("run %s has pending changes: %s", id.Short(), next)
	}
	if warning := expiryWarning(t.manager.Provider, id); warning != "" && t.work.NeedsSandbox() {
		t.manager.Log.Alertf("the only copy of the changes is in the sandbox, %s", warning)
	}
	err := errors.Join(failure, t.keepChanges(ctx, failure))
	if err == nil {
		return nil
	}
	return notAppliedError(err, next)
}

// keepChanges stores the changes. Unless they need the user's decision, the next run on the checkout
// tries to apply them again.
func (t *teardown) keepChanges(ctx context.Context, failure error) error {
	// A retry would apply everything, which is not what a user who named paths has asked for.
	mayRetry := len(t.paths) == 0
	if mayRetry && (signals.IsInterrupted(failure) || errors.Is(failure, errLockTimeout)) {
		return t.pending().KeepForRetry(ctx)
	}
	return t.pending().KeepForUser(ctx)
}

// expiryWarning returns the end of a sentence about a sandbox without an owner, on a provider that deletes the files of
// such a sandbox after a while. It returns "" for any other provider.
func expiryWarning(p provider.Provider, id provider.ID) string {
	grace := p.Capabilities().GracePeriod
	if grace == 0 {
		return ""
	}
	return fmt.Sprintf("which may be deleted after %s without contact with the host. "+
		"Until then, `parallel-cc sandbox prune` recovers the changes, "+
		"and `parallel-cc sandbox download %s --output DIR` downloads the changed files", grace, id.Short())
}
