package run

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

// ownerPatience is how long a condemned run gets to end its command, and bring its work home.
const ownerPatience = client.Grace + 20*time.Second

// Killed is what Kill did.
type Killed struct {
	// Sandbox is the back end's name for it. Terminated means that the back end still had it.
	Sandbox    string
	Terminated bool
	// CleanedUp is false if the session stays, because its work waits.
	CleanedUp bool
	Work      workspace.Result
}

// Kill ends the sandbox's processes, brings its work home, and deletes it with its record and log.
func (h *Handle) Kill(ctx context.Context) (killed Killed, err error) {
	if killed.Sandbox = h.Sandbox; h.Finished {
		killed.CleanedUp = true
		return killed, h.Store.Forget(h.ID)
	}
	sound := *h
	sound.Damage = nil
	status, err := sound.Status(ctx)
	if err == nil && status.State == Unknown {
		err = status.notRunning()
	}
	if status.State == Running {
		h.acceptUsersNewHooks(ctx)
	}
	if err == nil {
		err = h.Store.Condemn(h.ID)
	}
	if err == nil {
		err = h.halt(ctx, status)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return killed, err
	}
	killed.Sandbox, killed.Terminated = status.Sandbox, status.exists || status.State == Running
	held, err := h.Store.ClaimWithin(ctx, h.ID, ownerPatience)
	switch {
	case errors.Is(err, fs.ErrNotExist): // its owner has seen to all
		killed.CleanedUp = true
		return killed, h.Store.Forget(h.ID)
	case errors.Is(err, session.ErrBusy):
		return killed, hint.New("the process that runs "+h.ID.Short()+" has not ended: it is stopped, or still bringing the work home",
			"let it go on, as with `fg`; it then removes the sandbox")
	case err != nil:
		return killed, err
	}
	defer held.Release()
	home := &homecoming{Runner: h.Runner, session: held}
	left, err := home.dismantle(ctx)
	killed.CleanedUp, killed.Work = !left && err == nil, home.result
	return killed, err
}

// halt ends what the owner, who heeds Condemn, would not.
func (h *Handle) halt(ctx context.Context, status Status) error {
	sleeper := h.backEnd().Features().Hibernator
	sleeps := sleeper != nil
	if !status.exists {
		return nil
	}
	if sleeps && status.Sleep == provider.Pause {
		if _, err := sleeper.Resume(ctx, h.ID, provider.Pause); err != nil {
			return err
		}
		status.State = Running
	}
	// Read after Condemn, since its owner may have got that far just now.
	mayRun := status.State == Running || status.State == Created
	if kept, err := h.Store.ReadKept(h.ID); !mayRun || (kept == nil && err == nil) {
		return nil
	}
	if err := h.stop(ctx); !errors.Is(err, provider.ErrNotFound) {
		return err
	}
	return nil
}

// dismantle removes a condemned session that is held, unless its work must wait.
func (h *homecoming) dismantle(ctx context.Context) (left bool, err error) {
	h.work, err = loadWork(h.session)
	if retireErr := h.retire(ctx); err != nil || retireErr != nil {
		return true, hint.With(errors.Join(err, retireErr), "`parallel-cc sandbox discard "+h.session.ID.Short()+"` deletes that run, with any work")
	}
	switch {
	case h.work == nil:
		if err := h.vacate(ctx); err != nil {
			return true, err
		}
		return false, h.remove(ctx)
	case h.work.Waiting:
		h.result.Pending = true
		return h.settle(ctx, nil)
	}
	return h.recover(ctx, h.work.NoApply, false)
}
