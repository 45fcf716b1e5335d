package run

import (
	"context"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// awaitReady waits while the sandbox's owner is still preparing it, and refuses one whose
// owner died first. Such a sandbox has only some of its files, and nobody would collect its work.
func (h *Handle) awaitReady(ctx context.Context) error {
	const interval, quietFor = 20 * time.Millisecond, time.Second
	if h.Finished || h.Tasks > 0 || h.Container != "" || h.Kept != nil {
		return nil
	}
	notice := time.AfterFunc(quietFor, func() { h.Log.Infof("waiting for the sandbox %s to be ready", h.ID.Short()) })
	defer notice.Stop()
	for h.Store.IsStarting(h.ID) && h.Store.Alive(h.ID) {
		if err := provider.Wait(ctx, interval); err != nil {
			return err
		}
	}
	if h.Store.IsStarting(h.ID) {
		return hint.New("the sandbox "+h.ID.Short()+" never became ready: the run that was preparing it ended first",
			"remove it with `parallel-cc sandbox kill "+h.ID.Short()+"`, and make a new one")
	}
	return h.reload()
}

// reload reads what the owner has stored since the handle was opened.
func (h *Handle) reload() error {
	record := h.Store.Read(h.ID)
	if record.Damage != nil {
		return hint.New("the sandbox "+h.ID.Short()+" has just ended", "see `parallel-cc sandbox list`")
	}
	kept, err := h.Store.ReadKept(h.ID)
	if err != nil {
		return err
	}
	h.Record, h.Kept = record, kept
	return nil
}

// connectToWrite is Connect for a caller that puts files into the sandbox.
func (h *Handle) connectToWrite(ctx context.Context) (*client.Sandbox, error) {
	work, err := h.loadWork()
	if err != nil {
		return nil, err
	}
	if err := h.checkOrigin(work); err != nil {
		return nil, err
	}
	box, err := h.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := h.checkAcceptsWork(); err != nil {
		_ = box.Close()
		return nil, err
	}
	return box, nil
}

// checkAcceptsWork refuses a sandbox in which new work might never be collected. It comes
// after connecting: an owner that starts to end later than that sees our tunnel.
func (h *Handle) checkAcceptsWork() error {
	id := h.ID.Short()
	if err := h.usable(); err != nil {
		return err
	}
	kept, err := h.Store.ReadKept(h.ID)
	switch {
	case err != nil:
		return err
	case h.Store.IsEnding(h.ID), kept == nil && h.Kept != nil:
		return hint.New("the sandbox "+id+" is ending", "one that is made with --keep outlasts its first command")
	case kept == nil && !h.Store.Alive(h.ID):
		return hint.New("the run "+id+" was killed, and its sandbox takes no more work", "`parallel-cc sandbox kill "+id+"` collects what it did, and removes it")
	}
	return nil
}
