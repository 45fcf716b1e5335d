package sandbox

import (
	"context"
	"errors"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// Resume starts a sandbox that is hibernated or has stopped, and reports whether its processes survived. A running
// sandbox that has lost a protective mount is restarted, which restores the mount.
func (h *Handle) Resume(ctx context.Context) (preserved bool, err error) {
	hibernation, err := newHibernation(ctx, h, "resume a sandbox")
	if err != nil {
		return false, err
	}
	return hibernation.resume(ctx)
}

func (b hibernation) resume(ctx context.Context) (preserved bool, err error) {
	h := b.handle
	if h.Kept == nil && b.status.State != Running && b.status.State != Hibernated {
		return false, h.notRunningError(b.status)
	}
	work, err := h.loadVerifiedWorkspace()
	if err != nil {
		return false, err
	}
	running, err := b.continueIfSafe(ctx, work)
	if err != nil || h.Kept == nil {
		return running, err
	}
	preserved = running
	err = b.editKept(ctx, func(kept *session.Kept) (err error) {
		if !running {
			preserved, err = b.restart(ctx, work, kept.Hibernation)
		}
		if !preserved { // The guest's timer and the first command have ended with the other processes.
			kept.Deadline = time.Time{}
			kept.AutoRemove = false
		}
		kept.Hibernation = ""
		return err
	})
	return preserved, err
}

// continueIfSafe lets a paused or running sandbox go on if it has all its protective mounts, and otherwise stops it. It
// reports whether the sandbox is running now.
func (b hibernation) continueIfSafe(ctx context.Context, work *workspace.Record) (running bool, err error) {
	h := b.handle
	if err := b.unpause(ctx); err != nil {
		return false, err
	}
	running = b.status.State == Running || b.status.Hibernation == provider.Pause
	if !running || work == nil || h.Kept == nil { // Only a shared sandbox could be restarted.
		return running, nil
	}
	guest, err := client.Connect(ctx, h.manager.Provider, h.ID)
	if err != nil {
		return false, b.unlessStopping(ctx, err)
	}
	report, err := guest.CheckMounts(ctx, work.Mounts.Protective())
	_ = guest.Close()
	if len(report.Missing) > 0 || errors.As(err, new(*client.MountLostError)) {
		h.manager.Log.Warnf("restarting the sandbox, because a hidden or read-only path has lost its mount; " +
			"its processes will end")
		return false, h.manager.stopAtOnce(ctx, h.ID)
	}
	if err != nil {
		return false, b.unlessStopping(ctx, err)
	}
	return true, nil
}

// unlessStopping returns a failure to reach the guest, unless the sandbox turns out to be stopping by itself, as it
// does just after it has lost a mount.
func (b hibernation) unlessStopping(ctx context.Context, failure error) error {
	const attempts, interval = 40, 50 * time.Millisecond
	for range attempts {
		status, err := b.handle.Status(ctx)
		if err != nil {
			return failure
		}
		if status.State == Exited {
			return nil
		}
		if provider.Wait(ctx, interval) != nil {
			return failure
		}
	}
	return failure
}

// restart starts a stopped sandbox. The engine looks up each mount by its path again, so missing paths need stand-ins.
func (b hibernation) restart(
	ctx context.Context, work *workspace.Record, from provider.HibernateMethod,
) (preserved bool, err error) {
	id := b.handle.ID
	if work == nil {
		return b.hibernator.Resume(ctx, id, from)
	}
	placeholders, err := work.PrepareRestart()
	if err != nil {
		return false, needsNewSandbox(id, err)
	}
	defer placeholders.Remove()
	if !placeholders.Needed() {
		return b.hibernator.Resume(ctx, id, from)
	}
	// Any checkpoint is dropped, because its guest would miss the mounts over the placeholders. The call cannot be
	// cancelled, because the engine might otherwise create the mount points after the placeholders are removed.
	return b.hibernator.Resume(context.WithoutCancel(ctx), id, provider.Stop)
}
