package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/pathspec"
)

// PendingChanges are the changes of one run that have not reached the checkout.
type PendingChanges interface {
	// Diff writes the changes as a patch, and returns what the patch cannot show.
	Diff(ctx context.Context, out io.Writer, options workspace.DiffOptions) (workspace.DiffResult, error)
	// Apply applies the changes. With force, it takes the sandbox's side of each conflict.
	Apply(ctx context.Context, force bool) (workspace.ApplyResult, error)
	// ApplyPaths is Apply for some of the files. The other files and all work in git stay pending. If a path matches no
	// change, nothing is applied.
	ApplyPaths(ctx context.Context, paths pathspec.List, force bool) (workspace.ApplyResult, error)
	// Discard deletes the changes for good, with their session.
	Discard(ctx context.Context) error
	// Close lets other processes use the session again.
	Close()
}

// PendingChanges returns the changes of a shared sandbox, or of a run that has ended. The caller must close them.
func (h *Handle) PendingChanges(ctx context.Context) (PendingChanges, error) {
	if h.Finished {
		return nil, h.finishedError(ctx)
	}
	dir := h.Dir()
	if h.Kept != nil && !dir.KillRequested() && (!h.Kept.AutoRemove || dir.Alive()) {
		return liveChanges{handle: h}, nil
	}
	return h.claimEndedChanges(ctx)
}

func neverStartedError(record session.Record) error {
	return hint.New("run "+record.ID.Short()+" has no changes, because it has no workspace",
		hintCommand("kill", record.ID)+" removes what remains of it")
}

// endedChanges belong to a run that has ended, whose session this process owns until Close.
type endedChanges struct {
	teardown *teardown
	// loadErr is the reason that the workspace's record could not be read.
	loadErr error
}

func (h *Handle) claimEndedChanges(ctx context.Context) (*endedChanges, error) {
	owned, err := h.manager.State.Sessions().ClaimWithin(ctx, h.ID, session.LockTestTime)
	if errors.Is(err, session.ErrBusy) {
		return nil, stillRunningError(h.Record)
	}
	if err != nil {
		return nil, err
	}
	work, loadErr := workspace.LoadRecord(owned.Dir.WorkspaceDir())
	t := h.manager.newTeardown(owned, work)
	if err := t.unshare(ctx); err != nil {
		owned.Release()
		return nil, cmp.Or(h.checkUndamaged(), err)
	}
	return &endedChanges{teardown: t, loadErr: loadErr}, nil
}

func (c *endedChanges) checkLoaded() error {
	if c.loadErr == nil && c.teardown.work == nil {
		return neverStartedError(c.teardown.record)
	}
	return c.loadErr
}

func (c *endedChanges) Diff(
	ctx context.Context, out io.Writer, options workspace.DiffOptions,
) (workspace.DiffResult, error) {
	if err := c.checkLoaded(); err != nil {
		return workspace.DiffResult{}, err
	}
	t := c.teardown
	// A user who looks at the changes wants to decide about them.
	if t.work.NeedsSandbox() {
		if err := t.holdForUser(ctx); err != nil {
			return workspace.DiffResult{}, err
		}
	}
	t.completeAudit(ctx)
	return t.pending().Diff(ctx, out, options)
}

func (c *endedChanges) ApplyPaths(ctx context.Context, paths pathspec.List, force bool) (workspace.ApplyResult, error) {
	if err := c.checkLoaded(); err != nil {
		return workspace.ApplyResult{}, err
	}
	t := c.teardown
	// This precedes the first write, or else the run after a kill would apply the paths that the user left out.
	if t.work.Copy && !t.work.Status.AwaitsUser {
		if err := t.holdForUser(ctx); err != nil {
			return workspace.ApplyResult{}, err
		}
	}
	if err := t.pending().CheckPaths(paths); err != nil {
		return workspace.ApplyResult{}, err
	}
	t.paths = paths
	t.quiet = true // The caller says what remains.
	return c.Apply(ctx, force)
}

func (c *endedChanges) Apply(ctx context.Context, force bool) (workspace.ApplyResult, error) {
	if err := c.checkLoaded(); err != nil {
		return workspace.ApplyResult{}, err
	}
	what := applyNow
	if force {
		what = applyForced
	}
	err := c.teardown.runAndClose(ctx, what)
	return c.teardown.result, err
}

func (c *endedChanges) Discard(ctx context.Context) error {
	t := c.teardown
	t.interruptible = true
	if err := errors.Join(t.run(ctx, discardChanges), t.removalErr); err != nil {
		return err
	}
	if c.loadErr != nil && t.record.Checkout != "" {
		workspace.DiscardDamaged(ctx, t.record.Checkout, t.dir().WorkspaceDir(), string(t.record.ID))
	}
	return t.session.Remove()
}

func (c *endedChanges) Close() { c.teardown.session.Release() }

// liveChanges belong to a shared sandbox, which other processes may go on using.
type liveChanges struct{ handle *Handle }

// withSyncer calls use with the workspace's syncer, and with a tunnel if the workspace is a copy.
func (c liveChanges) withSyncer(ctx context.Context, use func(syncer, *client.Client) error) error {
	work, err := c.handle.LoadWorkspace()
	if err != nil {
		return err
	}
	if work == nil {
		return neverStartedError(c.handle.Record)
	}
	if !work.Copy {
		return use(c.handle.syncer(work), nil)
	}
	guest, err := c.handle.Connect(ctx)
	if err != nil {
		return err
	}
	defer guest.Close()
	return use(c.handle.syncer(work), guest)
}

// Diff stores the patch before it writes to out, so that a pager keeps no other command waiting for the lock.
func (c liveChanges) Diff(
	ctx context.Context, out io.Writer, options workspace.DiffOptions,
) (workspace.DiffResult, error) {
	patch, err := fsutil.NewScratch(c.handle.Dir().Path())
	if err != nil {
		return workspace.DiffResult{}, err
	}
	defer patch.Discard()
	var result workspace.DiffResult
	err = c.withSyncer(ctx, func(s syncer, guest *client.Client) error {
		return s.withCollected(ctx, guest, func() (err error) {
			result, err = s.pending().Diff(ctx, patch, options)
			return err
		})
	})
	if err != nil {
		return result, err
	}
	_, err = io.Copy(out, io.NewSectionReader(patch, 0, math.MaxInt64))
	return result, err
}

// ApplyPaths sends nothing to the sandbox, whose other files and commits must stay as they are.
func (c liveChanges) ApplyPaths(ctx context.Context, paths pathspec.List, force bool) (workspace.ApplyResult, error) {
	var result workspace.ApplyResult
	err := c.withSyncer(ctx, func(s syncer, guest *client.Client) error {
		options := s.applyOptions(force)
		options.Paths = paths
		return s.withCollected(ctx, guest, func() (err error) {
			result, err = s.pending().ApplyLivePaths(ctx, options)
			s.report(result)
			return err
		})
	})
	return result, err
}

func (c liveChanges) Apply(ctx context.Context, force bool) (workspace.ApplyResult, error) {
	mode := onRequest
	if force {
		mode = forced
	}
	var result workspace.ApplyResult
	err := c.withSyncer(ctx, func(s syncer, guest *client.Client) (err error) {
		result, err = s.sync(ctx, guest, mode)
		return err
	})
	return result, err
}

func (c liveChanges) Discard(context.Context) error { return c.handle.stillSharedError() }

func (liveChanges) Close() {}

// ConnectToCopy opens a tunnel to a sandbox that has the files of a copied workspace. If the run has ended without
// collecting those files, it starts a sandbox on them, which release removes again.
func (h *Handle) ConnectToCopy(ctx context.Context, status Status) (guest *client.Client, release func(), err error) {
	if status.State == Running {
		guest, err := h.Connect(ctx)
		return guest, func() { _ = guest.Close() }, err
	}
	if h.Kept != nil || status.State == Unknown || status.expiryWarning != "" {
		return nil, nil, h.notRunningError(status)
	}
	ended, err := h.claimEndedChanges(ctx)
	if err != nil {
		return nil, nil, err
	}
	t := ended.teardown
	if t.work == nil || !t.work.NeedsSandbox() {
		ended.Close()
		return nil, nil, hint.New("another process has just collected the changes of run "+h.ID.Short(),
			"run the command again")
	}
	remove := func() {
		_ = t.removeSandbox(ctx, leaveChanges) // If this fails, the next sweep removes the sandbox.
		ended.Close()
	}
	guest, err = t.reopen(ctx)
	if err != nil {
		remove()
		return nil, nil, err
	}
	return guest, func() {
		_ = guest.Close()
		remove()
	}, nil
}
