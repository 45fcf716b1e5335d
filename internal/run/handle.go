package run

import (
	"context"
	"errors"
	"fmt"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// Handle is a session that another process began. It holds nothing.
type Handle struct {
	Runner
	session.Record
	// Kept is nil for a sandbox that only its owner looks after.
	Kept *session.Kept
}

// Open returns a handle, also on a session that is damaged.
func (r Runner) Open(ctx context.Context, record session.Record) *Handle {
	h := &Handle{Runner: r.at(ctx, record), Record: record}
	if !record.Finished {
		var err error
		h.Kept, err = r.Store.ReadKept(record.ID)
		h.Damage = errors.Join(h.Damage, err)
	}
	return h
}

// check refuses a session that is damaged.
func (h *Handle) check() error {
	return hint.With(h.Damage, "`parallel-cc sandbox kill "+h.ID.Short()+"` brings its work home, and removes it")
}

// usable also refuses one whose kill was begun, since the next sweep would finish that.
func (h *Handle) usable() error {
	if h.Damage == nil && !h.Finished && h.Store.Condemned(h.ID) && (h.Kept != nil || h.Store.Alive(h.ID)) {
		return hint.New("the sandbox "+h.ID.Short()+" is being killed", "if that was interrupted, `parallel-cc sandbox kill "+h.ID.Short()+"` finishes it")
	}
	if !h.SpareUntil.IsZero() {
		return hint.New(h.ID.Short()+" is a spare, which must stay unused for the next run", "make a sandbox with --keep; `parallel-cc sandbox kill "+h.ID.Short()+"` removes this one")
	}
	return h.check()
}

func (h *Handle) backEnd() provider.Provider { return h.Runner.Provider }

// loadWork returns nil if the session has no workspace, or none any more.
func (h *Handle) loadWork() (*workspace.Workspace, error) {
	work, err := loadWork(h.Store.Visit(h.Record))
	return work, hint.With(err, "`parallel-cc sandbox kill "+h.ID.Short()+"` stops the sandbox, and `sandbox discard` then deletes it")
}

func (h *Handle) homecoming() (*homecoming, error) {
	work, err := h.loadWork()
	return &homecoming{Runner: h.Runner, session: h.Store.Visit(h.Record), work: work}, err
}

// Connect opens a tunnel to the sandbox, or says why there can be none.
func (h *Handle) Connect(ctx context.Context) (box *client.Sandbox, err error) {
	if err := h.usable(); err != nil {
		return nil, err
	}
	if h.Container != "" {
		return nil, hint.New("the run "+h.ID.Short()+" is in a container of your own", "use `parallel-cc sandbox-run --container "+h.Container+"`")
	}
	if h.Tasks > 0 {
		return nil, errBatch(h.ID)
	}
	if err := h.awaitReady(ctx); err != nil {
		return nil, err
	}
	if !h.Finished {
		if box, err = client.Connect(ctx, h.backEnd(), h.ID); err == nil || ctx.Err() != nil {
			return box, err
		}
	}
	if status, statusErr := h.Status(ctx); statusErr == nil && status.State != Running {
		err = status.notRunning()
	}
	return nil, err
}

func errBatch(id provider.ID) error {
	return hint.New(id.Short()+" is a batch, which has no sandbox of its own", "name one of its tasks; see `parallel-cc sandbox list`")
}

func (s Status) notRunning() error {
	if s.Tasks > 0 {
		return errBatch(s.ID)
	}
	cause, id := fmt.Sprintf("the sandbox %s is not running: %s", s.ID.Short(), s.Explanation()), s.ID.Short()
	switch {
	case s.State == Unknown:
		return hint.New(cause, "use that engine")
	case s.expiry != "" && !s.Finished && (s.State == Exited || s.State == Vanished):
		return hint.New(cause+"; its files have gone with it", "`parallel-cc sandbox kill "+id+"` removes what is left")
	case s.State == Hibernated, s.State != Vanished && s.Kept:
		return hint.New(cause, "start it with `parallel-cc sandbox resume "+id+"`")
	case s.Finished:
		return hint.New(cause, "next time, add --keep; `parallel-cc sandbox logs "+id+"` shows its output")
	}
	return hint.New(cause, "`parallel-cc sandbox kill "+id+"` brings its work home, and removes what is left")
}

func unsupported(p provider.Provider, what string) error {
	return hint.New("the provider "+p.Name()+" cannot "+what, "see `parallel-cc providers`")
}

// Resize changes the limits that are Required, and the disk's size unless that is zero.
func (h *Handle) Resize(ctx context.Context, limits provider.Limits, disk int64) error {
	resizer := h.backEnd().Features().Resizer
	if resizer == nil {
		return unsupported(h.backEnd(), "change the limits of a sandbox")
	}
	if _, err := h.existing(ctx); err != nil {
		return err
	}
	return resizer.Resize(ctx, h.ID, limits, disk)
}

// existing returns the status of a sandbox of ours that the back end still has.
func (h *Handle) existing(ctx context.Context) (Status, error) {
	if err := h.usable(); err != nil {
		return Status{}, err
	}
	if err := h.awaitReady(ctx); err != nil {
		return Status{}, err
	}
	status, err := h.Status(ctx)
	switch {
	case err != nil:
	case h.Container != "":
		err = hint.New("the run "+h.ID.Short()+" is in a container of your own, which parallel-cc never changes", "use the engine's own commands")
	case !status.exists:
		err = status.notRunning()
	}
	return status, err
}
