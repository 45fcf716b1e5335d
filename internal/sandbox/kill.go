package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// killLockTimeout is how long a kill waits for another process that is applying changes.
const killLockTimeout = 20 * time.Second

// Killed says what Kill did.
type Killed struct {
	// Sandbox is the provider's name for the sandbox.
	Sandbox string
	// Terminated means that the provider still had the sandbox.
	Terminated bool
	// CleanedUp is false if the session stays, because it has pending changes.
	CleanedUp bool
	Changes   workspace.ApplyResult
}

// Describe says what Kill did to the session with the given record, which the message calls name.
func (k Killed) Describe(record session.Record, name string) string {
	switch {
	case record.OnlyPendingRefs:
		return "nothing to kill: only pending refs remain of " + name + "; " +
			hintCommand("discard", record.ID) + " deletes them"
	case record.Finished:
		return "deleted the record and the log of " + name
	case record.IsBatch() && k.Terminated:
		return "stopped batch " + name
	case k.Terminated:
		return "killed " + name
	case k.CleanedUp:
		return "removed what remained of " + name
	}
	return name + " had already ended; its pending changes are kept"
}

// CanKill reports whether anything remains of a run that Kill would remove. Kill leaves pending refs alone.
func CanKill(_ session.StateDir, record session.Record) bool { return !record.OnlyPendingRefs }

// Kill ends the sandbox's processes, applies its changes, and deletes the sandbox with its record and its log. It also
// works on a session that is damaged.
func (h *Handle) Kill(ctx context.Context) (Killed, error) {
	history := h.manager.State.History()
	if h.Finished {
		return Killed{Sandbox: h.Sandbox, CleanedUp: true}, history.Delete(h.ID)
	}
	killer := h.WithLockTimeout(killLockTimeout)
	status, err := killer.requestKill(ctx)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Killed{}, err
	}
	killed := Killed{Sandbox: status.Sandbox, Terminated: status.exists || status.State == Running}
	owned, err := killer.claimFromOwner(ctx)
	if errors.Is(err, fs.ErrNotExist) { // The owner has done the teardown.
		killed.CleanedUp = true
		return killed, history.Delete(h.ID)
	}
	if err != nil {
		return killed, err
	}
	defer owned.Release()

	work, loadErr := workspace.LoadRecord(owned.Dir.WorkspaceDir())
	t := killer.manager.newTeardown(owned, work)
	err = errors.Join(loadErr, t.unshare(ctx))
	if errors.Is(err, errLockTimeout) {
		return killed, err
	}
	if err != nil {
		return killed, withDiscardHint(h.ID, err)
	}
	err = t.runAndClose(ctx, applyUnlessHeld)
	killed.CleanedUp = !t.keepsSession() && err == nil
	killed.Changes = t.result
	return killed, err
}

// requestKill asks the owner to end the session, and stops a shared sandbox itself. It returns the earlier status.
func (h *Handle) requestKill(ctx context.Context) (Status, error) {
	status, err := h.queryStatus(ctx)
	if err != nil {
		return status, err
	}
	if status.State == Unknown {
		return status, h.notRunningError(status)
	}
	if status.State == Running {
		h.acceptUsersNewHooks(ctx)
	}
	if err := h.Dir().RequestKill(); err != nil {
		return status, err
	}
	return status, h.stopIfShared(ctx, status)
}

// stopIfShared unfreezes a paused sandbox, so that its processes can obey SIGTERM. It then stops a shared sandbox,
// whose owner no longer watches for a kill request.
func (h *Handle) stopIfShared(ctx context.Context, status Status) error {
	if !status.exists {
		return nil
	}
	mayRun := status.State == Running || status.State == Created
	hibernator := h.manager.Provider.Features().Hibernator
	if hibernator != nil && status.Hibernation == provider.Pause {
		if _, err := hibernator.Resume(ctx, h.ID, provider.Pause); err != nil {
			return err
		}
		mayRun = true
	}
	// This is read after the kill request, because the owner may have shared the sandbox just before that request.
	kept, err := h.Dir().ReadKept()
	isShared := kept != nil || err != nil
	if !mayRun || !isShared {
		return nil
	}
	if err := h.manager.stop(ctx, h.ID); !errors.Is(err, provider.ErrNotFound) {
		return err
	}
	return nil
}

// claimFromOwner takes the session once its owner has ended.
func (h *Handle) claimFromOwner(ctx context.Context) (*session.Session, error) {
	// The owner's command may take client.Grace to end, and the owner then applies its changes.
	notice := time.AfterFunc(client.Grace+waitNoticeDelay, func() {
		h.manager.Log.Infof("waiting for the parallel-cc process of run %s to exit", h.ID.Short())
	})
	defer notice.Stop()
	owned, err := h.manager.State.Sessions().ClaimWithin(ctx, h.ID, client.Grace+killLockTimeout)
	if errors.Is(err, session.ErrBusy) {
		return nil, hint.New(
			"the parallel-cc process of run "+h.ID.Short()+" has not exited: it is suspended, "+
				"or still applying changes",
			"if it is suspended, resume it with `fg` in its terminal; it removes the sandbox before it exits")
	}
	return owned, err
}
