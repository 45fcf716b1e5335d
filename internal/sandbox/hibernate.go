package sandbox

import (
	"context"
	"errors"
	"io/fs"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
)

// hibernation suspends and resumes one sandbox.
type hibernation struct {
	handle     *Handle
	hibernator provider.Hibernator
	// status is the sandbox's status before anything was done.
	status Status
	// endsProcesses rules out a checkpoint.
	endsProcesses bool
}

// newHibernation fails if the provider cannot do action, or does not have the sandbox.
func newHibernation(ctx context.Context, h *Handle, action string) (hibernation, error) {
	hibernator := h.manager.Provider.Features().Hibernator
	if hibernator == nil {
		return hibernation{}, UnsupportedError(h.manager.Provider, action)
	}
	status, err := h.statusOfExisting(ctx)
	return hibernation{handle: h, hibernator: hibernator, status: status}, err
}

// Hibernate syncs the sandbox's changes to the host, and suspends the sandbox by the best method available. With pause,
// it only freezes the processes. It returns the method that it used.
func (h *Handle) Hibernate(ctx context.Context, pause bool) (provider.HibernateMethod, error) {
	hibernation, err := newHibernation(ctx, h, "hibernate a sandbox")
	if err != nil {
		return "", err
	}
	return hibernation.suspend(ctx, pause)
}

func (b hibernation) suspend(ctx context.Context, pause bool) (provider.HibernateMethod, error) {
	h := b.handle
	if h.Kept == nil && b.status.State != Running && b.status.State != Hibernated {
		return "", h.notRunningError(b.status)
	}
	if h.Kept == nil && !pause {
		return "", hint.New("sandbox "+h.ID.Short()+" is not a kept sandbox, so stopping it would remove it",
			"pause it with "+hintCommand("hibernate --pause", h.ID)+", or next time run it with --keep or --detach")
	}
	if b.status.State == Hibernated && (pause || b.status.Hibernation != provider.Pause) {
		return b.status.Hibernation, nil
	}
	if err := b.unpause(ctx); err != nil {
		return "", err
	}
	hasOtherTunnels, err := b.syncBeforeSuspend(ctx)
	if err != nil {
		return "", err
	}
	if pause {
		return provider.Pause, b.hibernator.Hibernate(ctx, h.ID, provider.Pause, 0)
	}
	// A checkpoint cannot hold a tunnel, and so cannot hold the commands that belong to one.
	if !hasOtherTunnels && !b.endsProcesses {
		err := b.hibernator.Hibernate(ctx, h.ID, provider.Checkpoint, 0)
		if err == nil {
			return provider.Checkpoint, b.record(ctx, provider.Checkpoint)
		}
		h.manager.Log.Debugf("could not create a checkpoint, so the sandbox will be stopped: %v", err)
	}
	// The record comes first, so that the commands which the stop ends can tell why.
	if err := b.record(ctx, provider.Stop); err != nil {
		return "", err
	}
	if err := h.manager.stop(ctx, h.ID); err != nil {
		return provider.Stop, err
	}
	b.syncAfterStop(ctx)
	return provider.Stop, nil
}

// unpause does nothing unless the sandbox is paused.
func (b hibernation) unpause(ctx context.Context) error {
	if b.status.Hibernation != provider.Pause {
		return nil
	}
	_, err := b.hibernator.Resume(ctx, b.handle.ID, provider.Pause)
	return err
}

// syncBeforeSuspend also reports whether any other process is connected to the sandbox.
func (b hibernation) syncBeforeSuspend(ctx context.Context) (hasOtherTunnels bool, err error) {
	h := b.handle
	h.acceptUsersNewHooks(ctx)
	guest, err := h.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer guest.Close()
	work, err := h.LoadWorkspace()
	if work != nil {
		_, err = h.syncer(work).sync(ctx, guest, toHost)
	}
	if err != nil {
		h.manager.Log.Alertf("%v", err) // This need not stop the hibernation, which keeps the files.
	}
	answer, err := guest.Examine(ctx, tunnel.Examine{})
	return answer.Tunnels != 1, err
}

// syncAfterStop imports what the processes did in a bind-mounted checkout as they ended. Whatever changes there from
// now on is the user's doing.
func (b hibernation) syncAfterStop(ctx context.Context) {
	h := b.handle
	work, _ := h.LoadWorkspace() // The sync before the stop has reported any error.
	if work == nil || work.Copy {
		return
	}
	if _, err := h.syncer(work).sync(ctx, nil, toHost); err != nil {
		h.manager.Log.Debugf("could not sync after stopping the sandbox: %v", err)
		return
	}
	// If this fails, later changes count as the sandbox's, which is the safe side.
	_ = b.editKept(ctx, func(kept *session.Kept) error {
		if kept.Hibernation == provider.Stop {
			workspace.NewGuard(work).MarkIdle()
		}
		return nil
	})
}

// record stores how the sandbox is hibernated. It also makes the sandbox kept, since whoever hibernates a sandbox wants
// it back.
func (b hibernation) record(ctx context.Context, method provider.HibernateMethod) error {
	return b.editKept(ctx, func(kept *session.Kept) error {
		kept.Hibernation = method
		kept.AutoRemove = false
		return nil
	})
}

// editKept is Manager.editKept that also updates the handle.
func (b hibernation) editKept(ctx context.Context, edit func(*session.Kept) error) error {
	h := b.handle
	return h.manager.editKept(ctx, h.ID, func(kept *session.Kept) error {
		if err := edit(kept); err != nil {
			return err
		}
		h.Kept = kept
		return nil
	})
}

// editKept changes the latest stored session.Kept under its lock. It stores nothing if edit fails.
func (m Manager) editKept(ctx context.Context, id provider.ID, edit func(*session.Kept) error) error {
	unlock, err := m.locks().lockKept(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return justEndedError(id)
	}
	if err != nil {
		return err
	}
	defer unlock()
	dir := m.State.Session(id)
	kept, err := dir.ReadKept()
	if err != nil {
		return err
	}
	if err := edit(kept); err != nil {
		return err
	}
	return dir.WriteKept(kept)
}
