package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

func workspaceDir(s *session.Session) string { return filepath.Join(s.Dir, "workspace") }

// homecoming brings one session's work home, for its owner or for whoever
// finds it after the owner's death.
type homecoming struct {
	Runner
	session *session.Session
	work    *workspace.Workspace
	result  workspace.Result
	// inBatch means that the batch tells the user of work that waits.
	inBatch bool
}

// collect fetches a copy's results through box, or if that is nil or broken,
// through a new sandbox on the same files.
func (h *homecoming) collect(ctx context.Context, box *client.Sandbox) (err error) {
	if !h.work.NeedsSandbox() {
		return nil
	}
	h.Log.Status("collecting the sandbox's changes")
	defer h.Log.Status("")
	if box != nil {
		if h.result.Warnings, err = h.work.Collect(ctx, box); !errors.Is(err, client.ErrLost) {
			return err
		}
	}
	box, err = h.reopen(ctx)
	if err != nil {
		return err
	}
	defer box.Close()
	h.result.Warnings, err = h.work.Collect(ctx, box)
	return err
}

// reopen makes a new sandbox on the files of a copy whose own has ended.
func (h *homecoming) reopen(ctx context.Context) (*client.Sandbox, error) {
	if err := h.vacate(ctx); err != nil {
		return nil, err
	}
	_ = h.session.MarkEnding() // fails only on a disk with no room for the work either
	owner, err := h.Store.Owner()
	if err != nil {
		return nil, err
	}
	was := h.work.Sandbox
	spec := provider.Spec{
		ID: h.session.ID, Owner: owner, Image: was.Image, User: was.User, Runtime: was.Runtime, Remote: was.Remote, Container: was.Container,
		WorkspaceVolume: true, ReuseVolume: true,
	}
	if _, err := h.Provider.Create(ctx, spec); err != nil {
		return nil, err
	}
	return client.Connect(ctx, h.Provider, spec.ID)
}

// vacate ends the sandbox, and keeps its files if they are the only copy.
func (h *homecoming) vacate(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, teardownTimeout)
	defer cancel()
	if keeper := h.Provider.Features().Volumes; keeper != nil && h.work != nil && h.work.NeedsSandbox() {
		return keeper.RemoveKeepVolumes(ctx, h.session.ID)
	}
	return h.Provider.Destroy(ctx, h.session.ID)
}

// land applies the work, unless it is to be reviewed first.
func (h *homecoming) land(ctx context.Context, review, force bool) error {
	if h.work.Copy && !h.work.HasWork() {
		return nil
	}
	if h.result.Pending = review; review {
		return nil
	}
	warnings := h.result.Warnings
	var err error
	h.result, err = h.work.Land(ctx, h.landing(force))
	h.result.Warnings = append(warnings, h.result.Warnings...)
	return err
}

func (h *homecoming) landing(force bool) workspace.Landing {
	return workspace.Landing{
		Label: string(h.session.ID), Force: force, Ledger: h.Store.LedgerFile(h.work.Checkout),
		Lock: func(ctx context.Context, dir string) (func(), error) { return fsutil.Lock(ctx, h.Store.LockFile(dir)) },
	}
}

// tell says what did not simply land.
func (h *homecoming) tell() {
	h.noteParked()
	for _, warning := range h.result.Warnings {
		h.Log.Alertf("%s", warning)
	}
	for _, parked := range h.result.Parked {
		h.Log.Alertf("%s; the work is kept, to take with: %s", parked.Reason, parked.Command)
	}
	for _, conflict := range h.result.Conflicts[:min(len(h.result.Conflicts), 10)] {
		if h.result.Pending {
			h.Log.Alertf("%s is not applied: %s", conflict.Path, conflict.Reason)
		}
	}
}

// settle tells the user what became of the work, and keeps the session if any
// is left. The error it returns says how to get at that.
func (h *homecoming) settle(ctx context.Context, err error) (left bool, _ error) {
	id := h.session.ID.Short()
	if h.tell(); err == nil && !h.result.Pending {
		return false, h.work.Forget(ctx)
	}
	if errors.Is(err, provider.ErrFilesGone) {
		return false, errors.Join(err, h.work.Forget(ctx))
	}
	next := fmt.Sprintf("`parallel-cc sandbox diff %s` shows it, `parallel-cc sandbox apply %[1]s` applies it, and `parallel-cc sandbox discard %[1]s` drops it", id)
	if err == nil && !h.inBatch {
		h.Log.Alertf("the sandbox's work waits: %s", next)
	}
	if warning := expiry(h.Provider, h.session.ID); warning != "" && h.work.NeedsSandbox() {
		h.Log.Alertf("the only copy of the work is in the sandbox, %s", warning)
	}
	// What an interrupt or an absent engine cut short is tried again unasked.
	_, interrupted := errors.AsType[InterruptedError](err)
	h.work.Waiting = !interrupted && !h.work.NeedsSandbox()
	if h.work.NeedsSandbox() {
		h.work.Behind = true // so that it is listed as pending
	}
	h.work.RemoveScratch()
	if err = errors.Join(err, h.work.Pin(ctx, string(h.session.ID))); err != nil {
		if remedy := hint.Of(err); remedy != "" {
			next = remedy + "; then " + next
		}
		err = hint.With(fmt.Errorf("the sandbox's work is kept, but has not come home: %w", err), next)
	}
	return true, err
}

// expiry ends a sentence about a sandbox whose owner has gone, if its files will go too.
func expiry(p provider.Provider, id provider.ID) string {
	grace := p.Capabilities().GracePeriod
	if grace == 0 {
		return ""
	}
	return fmt.Sprintf("which may end %s after its last contact; until then `parallel-cc sandbox prune` brings the work home, and `parallel-cc sandbox download %s --output DIR` fetches its files",
		grace, id.Short())
}

// remove deletes the session, whatever became of its work.
func (h *homecoming) remove(ctx context.Context) error {
	if h.work != nil {
		_ = h.work.Forget(ctx) // for its pins; its record goes with the session
	} else if _, damage := loadWork(h.session); damage != nil && h.session.Checkout != "" {
		workspace.ForgetDamaged(ctx, h.session.Checkout, workspaceDir(h.session), string(h.session.ID))
	}
	return h.session.Remove()
}

// recover finishes a dead owner's job, and removes the session if no work is left.
func (h *homecoming) recover(ctx context.Context, review, force bool) (left bool, err error) {
	needed := h.work.NeedsSandbox()
	err = h.collect(ctx, nil)
	var removal error
	if needed || !h.work.Waiting { // a waiting session has no sandbox, and needs no engine
		removal = h.vacate(context.WithoutCancel(ctx))
	}
	if err == nil {
		err = h.land(ctx, review, force)
	}
	if left, err = h.settle(ctx, err); left || removal != nil {
		return left, errors.Join(err, removal)
	}
	return false, errors.Join(err, h.session.Remove())
}
