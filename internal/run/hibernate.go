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
	"parallel-cc/internal/tunnel"
)

// Hibernate brings the work home, and puts the sandbox to sleep in the best way
// that there is, or with pause, only freezes it. It returns the way.
func (h *Handle) Hibernate(ctx context.Context, pause bool) (provider.HibernateMethod, error) {
	sleeper := h.backEnd().Features().Hibernator
	if sleeper == nil {
		return "", unsupported(h.backEnd(), "hibernate a sandbox")
	}
	status, err := h.existing(ctx)
	switch {
	case err != nil:
		return "", err
	case h.Kept == nil && !pause:
		return "", hint.New("the sandbox "+h.ID.Short()+" is not kept, so it would not survive a stop", "freeze it with --pause, or next time run it with --keep or --detach")
	case status.State == Hibernated && (pause || status.Sleep != provider.Pause):
		return status.Sleep, nil
	case status.State == Hibernated:
		if _, err := sleeper.Resume(ctx, h.ID, provider.Pause); err != nil {
			return "", err
		}
	}
	alone, err := h.settleDown(ctx)
	if err != nil {
		return "", err
	}
	if pause {
		return provider.Pause, sleeper.Hibernate(ctx, h.ID, provider.Pause, 0)
	}
	// A checkpoint cannot hold a tunnel, nor so the commands that belong to one.
	if alone {
		if err = sleeper.Hibernate(ctx, h.ID, provider.Checkpoint, 0); err == nil {
			return provider.Checkpoint, h.note(ctx, provider.Checkpoint)
		}
		h.Log.Debugf("no checkpoint: %v", err)
	}
	if err := h.note(ctx, provider.Stop); err != nil {
		return "", err
	}
	if err := h.stop(ctx); err != nil {
		return provider.Stop, err
	}
	h.syncAfterStop(ctx)
	return provider.Stop, nil
}

// syncAfterStop takes in what the processes did to a mounted checkout as they
// ended. What changes there from now on is the user's doing.
func (h *Handle) syncAfterStop(ctx context.Context) {
	home, err := h.homecoming()
	if err != nil || home.work == nil || home.work.Copy {
		return // the sync before the stop has reported the error
	}
	if err := home.sync(ctx, nil, outward); err != nil {
		h.Log.Debugf("no sync after the stop: %v", err)
		return
	}
	_ = h.editKept(ctx, func(kept *session.Kept) error { // without the mark, changes count as the sandbox's
		if kept.Sleep == provider.Stop {
			home.work.MarkIdle()
		}
		return nil
	})
}

// settleDown syncs, and reports whether no other process is using the sandbox.
func (h *Handle) settleDown(ctx context.Context) (alone bool, err error) {
	h.acceptUsersNewHooks(ctx)
	box, err := h.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer box.Close()
	home, err := h.homecoming()
	if err == nil && home.work != nil {
		err = home.sync(ctx, box, outward)
	}
	if err != nil {
		h.Log.Alertf("%v", err) // and files survive a hibernation
	}
	answer, err := box.Examine(ctx, tunnel.Examine{})
	return answer.Tunnels == 1, err
}

// note records a sleep. The sandbox is kept from then on: whoever hibernates one wants it back.
func (h *Handle) note(ctx context.Context, how provider.HibernateMethod) error {
	return h.editKept(ctx, func(kept *session.Kept) error {
		kept.Sleep, kept.Tethered = how, false
		return nil
	})
}

func (h *Handle) editKept(ctx context.Context, edit func(*session.Kept) error) error {
	release, err := h.Store.Share(ctx, h.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return hint.New("the sandbox "+h.ID.Short()+" has just ended", "see `parallel-cc sandbox list`")
	}
	if err != nil {
		return err
	}
	defer release()
	if h.Kept, err = h.Store.ReadKept(h.ID); err == nil {
		err = edit(h.Kept)
	}
	if err != nil {
		return err
	}
	return h.Store.WriteKept(h.ID, h.Kept)
}

// stop sends every process TERM, and gives it the usual time to obey.
func (h *Handle) stop(ctx context.Context) error {
	sleeper := h.backEnd().Features().Hibernator
	sleeps := sleeper != nil
	patience := time.Duration(0)
	asking, cancel := context.WithTimeout(ctx, client.Grace)
	defer cancel()
	if box, err := client.Connect(asking, h.backEnd(), h.ID); err == nil {
		// The sandbox may end before it answers.
		if box.Lease(asking, tunnel.Lease{Timeout: time.Nanosecond, Grace: client.Grace}) == nil && !sleeps {
			select {
			case <-box.Ended():
			case <-asking.Done():
			}
		}
		_, patience = box.Close(), client.Grace
	}
	if !sleeps {
		return context.Cause(ctx)
	}
	return sleeper.Hibernate(ctx, h.ID, provider.Stop, patience)
}
