package run

import (
	"context"
	"errors"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// Resume starts a sandbox that is hibernated or has stopped, and reports whether it has its processes.
// One that has lost a protective mount is restarted, which restores the mount.
func (h *Handle) Resume(ctx context.Context) (preserved bool, err error) {
	sleeper := h.backEnd().Features().Hibernator
	if sleeper == nil {
		return false, unsupported(h.backEnd(), "resume a sandbox")
	}
	status, err := h.existing(ctx)
	if err != nil {
		return false, err
	}
	if h.Kept == nil && status.State != Running && status.State != Hibernated {
		return false, status.notRunning()
	}
	work, err := h.loadWork()
	if err != nil {
		return false, err
	}
	if err := h.checkOrigin(work); err != nil {
		return false, err
	}
	running, err := h.keepProcesses(ctx, sleeper, status, work)
	if err != nil || h.Kept == nil {
		return running, err
	}
	err = h.editKept(ctx, func(kept *session.Kept) (err error) {
		preserved = running
		if !running {
			preserved, err = h.restart(ctx, sleeper, work, kept.Sleep)
		}
		if !preserved { // nor its timer, nor its owner
			kept.Deadline, kept.Tethered = time.Time{}, false
		}
		kept.Sleep = ""
		return err
	})
	return preserved, err
}

// keepProcesses lets a paused or running sandbox go on if it has all its protective
// mounts, and otherwise stops it. It reports whether the sandbox runs now.
func (h *Handle) keepProcesses(ctx context.Context, sleeper provider.Hibernator, status Status, work *workspace.Workspace) (running bool, err error) {
	if status.Sleep == provider.Pause {
		if _, err := sleeper.Resume(ctx, h.ID, provider.Pause); err != nil {
			return false, err
		}
		status.State = Running
	}
	if status.State != Running || work == nil || h.Kept == nil { // only a kept one can be restarted
		return status.State == Running, nil
	}
	box, err := client.Connect(ctx, h.backEnd(), h.ID)
	if err != nil {
		return false, h.unlessStopping(ctx, err)
	}
	report, err := box.CheckMounts(ctx, work.ProtectiveMounts())
	_ = box.Close()
	if len(report.Missing) > 0 || errors.As(err, new(*client.MountLostError)) {
		h.Log.Warnf("a hidden or read-only path has lost its mount, so the sandbox is restarted, without its processes")
		return false, h.stopAtOnce(ctx)
	}
	if err != nil {
		return false, h.unlessStopping(ctx, err)
	}
	return true, nil
}

// unlessStopping takes a failure to reach the guest. That is no error if the sandbox
// is stopping by itself, as it does just after it has lost a mount.
func (h *Handle) unlessStopping(ctx context.Context, failure error) error {
	const attempts, interval = 40, 50 * time.Millisecond
	for range attempts {
		status, err := h.Status(ctx)
		if err == nil && status.State == Exited {
			return nil
		}
		if err != nil || provider.Wait(ctx, interval) != nil {
			break
		}
	}
	return failure
}

// stopAtOnce gives the processes no time to use what a lost mount has exposed.
func (h *Handle) stopAtOnce(ctx context.Context) error {
	sleeper := h.backEnd().Features().Hibernator
	if sleeper == nil {
		return nil // no such back end mounts a host path
	}
	return sleeper.Hibernate(ctx, h.ID, provider.Stop, 0)
}

// restart starts a stopped sandbox, for which the engine looks every mount up again by its path.
func (h *Handle) restart(ctx context.Context, sleeper provider.Hibernator, work *workspace.Workspace, from provider.HibernateMethod) (preserved bool, err error) {
	if work == nil {
		return sleeper.Resume(ctx, h.ID, from)
	}
	placeholders, err := work.PrepareRestart()
	if err != nil {
		return false, h.needsNewSandbox(err)
	}
	defer placeholders.Remove()
	if !placeholders.Needed() {
		return sleeper.Resume(ctx, h.ID, from)
	}
	// Without its checkpoint, whose guest would miss the mounts over the placeholders. It is
	// not interrupted, or the engine might mount after their removal.
	return sleeper.Resume(context.WithoutCancel(ctx), h.ID, provider.Stop)
}
