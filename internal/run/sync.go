package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/transfer"
)

// direction says how far a sync goes.
type direction int

const (
	outward direction = iota
	bothWays
	// applying is bothWays at the user's own request, and forcing that over conflicts.
	applying
	forcing
)

// sync brings a shared sandbox's work home. Only a copy needs box. A sandbox
// that is being killed is left to whoever does that.
func (h *homecoming) sync(ctx context.Context, box *client.Sandbox, how direction) error {
	id := h.session.ID
	if (h.work.NoApply && how < applying) || h.Store.Condemned(id) {
		return nil
	}
	release, err := h.Store.Share(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer release()
	idle := false
	if how == outward && !h.work.Copy && box != nil {
		_, idle = box.IdleSince(ctx)
	}
	if err = h.work.Reload(); err == nil {
		h.result, err = h.work.SyncOut(ctx, box, h.landing(how == forcing))
	}
	if idle && err == nil {
		h.work.MarkIdle()
	}
	if how == bothWays { // what waits is told of after the command
		h.result.Pending = false
	}
	if h.tell(); h.result.Pending {
		h.Log.Alertf("that work stays in the sandbox: `parallel-cc sandbox diff %s` shows it, and `parallel-cc sandbox apply --force %[1]s` takes it", id.Short())
	}
	if err != nil {
		return hint.With(fmt.Errorf("the sandbox's work has not come home: %w", err),
			fmt.Sprintf("it stays there; the next `parallel-cc sandbox exec %s`, or `sandbox kill %[1]s`, tries again", id.Short()))
	}
	if how != outward {
		h.syncIn(ctx, box)
	}
	return nil
}

// syncIn only warns: a command on a sandbox that is behind loses nothing.
func (h *homecoming) syncIn(ctx context.Context, box *client.Sandbox) {
	err := errors.New("both sides have changed the same files")
	if !slices.ContainsFunc(h.result.Conflicts, transfer.Conflict.IsBlocking) {
		err = h.work.SyncIn(ctx, box, string(h.session.ID))
	}
	if err != nil && ctx.Err() == nil {
		h.Log.Warnf("the sandbox does not have this checkout's latest state: %v", err)
	}
}

// syncOut follows a command in a shared sandbox.
func (r *run) syncOut(ctx context.Context, result *Result) error {
	err := r.sync(ctx, r.box, outward)
	r.noteOwnFiles(ctx)
	look := func() error {
		if r.Agent {
			result.Review = new(r.work.Review(ctx))
		}
		r.export(ctx, result)
		return nil
	}
	switch {
	case r.Task != nil:
		return r.peek(ctx, r.box, look)
	case r.Agent && (!r.work.NoApply || r.peek(ctx, r.box, look) != nil):
		result.Review = new(r.work.Review(ctx))
	}
	return err
}

// peek calls look while a copy's changes are collected, and leaves them in the sandbox.
func (h *homecoming) peek(ctx context.Context, box *client.Sandbox, look func() error) error {
	release, err := h.Store.Share(ctx, h.session.ID)
	if err != nil {
		return err
	}
	defer release()
	if err = h.work.Reload(); err == nil && h.work.Copy {
		_, err = h.work.CollectLive(ctx, box)
	}
	if err == nil {
		err = look()
	}
	return errors.Join(err, h.work.Uncollect())
}
