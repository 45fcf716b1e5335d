package sandbox

import (
	"context"
	"errors"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// Handle refers to a session that another process began. It holds no lock and no connection, so it needs no closing.
type Handle struct {
	session.Record
	// Kept is nil unless the sandbox is shared.
	Kept    *session.Kept
	manager Manager
}

// Open returns a handle on a session, on the provider that the session uses. A session that is damaged can be opened,
// so that it can be listed and killed; its handle has a LoadErr.
func (m Manager) Open(ctx context.Context, record session.Record) *Handle {
	h := &Handle{Record: record, manager: m.forSession(ctx, record)}
	if record.Finished {
		return h
	}
	kept, err := h.Dir().ReadKept()
	h.Kept = kept
	h.LoadErr = errors.Join(h.LoadErr, err)
	return h
}

// Manager returns the manager whose Provider has the sandbox.
func (h *Handle) Manager() Manager { return h.manager }

// WithLockTimeout returns a copy of the handle with another Manager.LockTimeout.
func (h *Handle) WithLockTimeout(timeout time.Duration) *Handle {
	copied := *h
	copied.manager.LockTimeout = timeout
	return &copied
}

// Dir returns the files of the session.
func (h *Handle) Dir() session.Dir { return h.manager.State.Session(h.ID) }

// LoadWorkspace returns the sandbox's workspace, or nil if it has none yet, or none any more.
func (h *Handle) LoadWorkspace() (*workspace.Record, error) {
	work, err := workspace.LoadRecord(h.Dir().WorkspaceDir())
	return work, hint.With(err, commandOn("kill", h.ID)+" stops the sandbox, and `sandbox discard` then deletes it")
}

func (h *Handle) syncer(work *workspace.Record) syncer {
	return syncer{changeSet: changeSet{manager: h.manager, record: h.Record, work: work}}
}

// checkUndamaged refuses a session whose record could not be read.
func (h *Handle) checkUndamaged() error {
	return hint.With(h.LoadErr, commandOn("kill", h.ID)+" brings its work home, and removes it")
}

// checkUsable refuses a sandbox that no command may use.
func (h *Handle) checkUsable() error {
	dir := h.Dir()
	// If the kill was interrupted, the next sweep would finish it under the new command.
	beingKilled := h.LoadErr == nil && !h.Finished && dir.KillRequested() && (h.Kept != nil || dir.Alive())
	if beingKilled {
		return hint.New("the sandbox "+h.ID.Short()+" is being killed",
			"if that was interrupted, "+commandOn("kill", h.ID)+" finishes it")
	}
	if h.IsWarm() {
		return hint.New(h.ID.Short()+" is a spare, which must stay unused for the next run",
			"make a sandbox with --keep; "+commandOn("kill", h.ID)+" removes this one")
	}
	return h.checkUndamaged()
}

// WaitReady refuses a sandbox that no command may use, and waits while the owner is still preparing one. It then reads
// the handle's record again. A sandbox whose owner died first is refused, because it has only some of its files, and
// nobody would collect its changes.
func (h *Handle) WaitReady(ctx context.Context) error {
	const interval, noticeDelay = 20 * time.Millisecond, time.Second
	if err := h.checkUsable(); err != nil {
		return err
	}
	if h.Finished || h.IsBatch() || h.Container != "" || h.Kept != nil {
		return nil
	}
	dir := h.Dir()
	notice := time.AfterFunc(noticeDelay, func() {
		h.manager.Log.Infof("waiting for the sandbox %s to be ready", dir.ID().Short())
	})
	defer notice.Stop()
	ctx, cancel := h.manager.locks().withTimeout(ctx, "the sandbox "+h.ID.Short())
	defer cancel()
	for dir.IsStarting() && dir.Alive() {
		if err := provider.Wait(ctx, interval); err != nil {
			return err
		}
	}
	if dir.IsStarting() {
		return hint.New("the sandbox "+h.ID.Short()+" never became ready: the run that was preparing it ended first",
			"remove it with "+commandOn("kill", h.ID)+", and make a new one")
	}
	return h.reload()
}

func (h *Handle) reload() error {
	record := h.Dir().ReadRecord()
	if record.LoadErr != nil {
		return justEndedError(h.ID)
	}
	kept, err := h.Dir().ReadKept()
	if err != nil {
		return err
	}
	h.Record = record
	h.Kept = kept
	return nil
}

func justEndedError(id provider.ID) error {
	return hint.New("the sandbox "+id.Short()+" has just ended", "see `parallel-cc sandbox list`")
}

// Connect opens a tunnel to the sandbox, or explains why there can be none.
func (h *Handle) Connect(ctx context.Context) (*client.Client, error) {
	if err := h.WaitReady(ctx); err != nil {
		return nil, err
	}
	if h.Container != "" {
		return nil, hint.New("the run "+h.ID.Short()+" is in a container of your own",
			"use `parallel-cc sandbox-run --container "+h.Container+"`")
	}
	if h.IsBatch() {
		return nil, batchError(h.ID)
	}
	if h.Finished {
		return nil, h.describe(ctx, nil, "").NotRunningError()
	}
	guest, err := client.Connect(ctx, h.manager.Provider, h.ID)
	if err == nil || ctx.Err() != nil {
		return guest, err
	}
	if status, statusErr := h.Status(ctx); statusErr == nil && status.State != Running {
		return nil, status.NotRunningError()
	}
	return nil, err
}

// ConnectToWrite is Connect for a caller that puts files into the sandbox. It also refuses a sandbox whose changes
// could not be applied, or might never be collected.
func (h *Handle) ConnectToWrite(ctx context.Context) (*client.Client, error) {
	if _, err := h.loadVerifiedWorkspace(); err != nil {
		return nil, err
	}
	guest, err := h.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := h.checkAcceptsChanges(); err != nil {
		_ = guest.Close()
		return nil, err
	}
	return guest, nil
}

// loadVerifiedWorkspace is LoadWorkspace that also refuses a checkout which has been deleted or replaced.
func (h *Handle) loadVerifiedWorkspace() (*workspace.Record, error) {
	work, err := h.LoadWorkspace()
	if err != nil || work == nil {
		return nil, err
	}
	if err := work.CheckOrigin(); err != nil {
		return nil, hint.With(err, hint.Of(err)+", or end the sandbox with "+commandOn("kill", h.ID))
	}
	return work, nil
}

// checkAcceptsChanges refuses a sandbox in which new changes might never be collected. Call it after connecting: an
// owner that starts its teardown later than that sees the tunnel, and stops the sandbox before it collects.
func (h *Handle) checkAcceptsChanges() error {
	if err := h.checkUsable(); err != nil {
		return err
	}
	dir := h.Dir()
	kept, err := dir.ReadKept()
	if err != nil {
		return err
	}
	if dir.IsEnding() || (kept == nil && h.Kept != nil) {
		return hint.New("the sandbox "+h.ID.Short()+" is ending",
			"one that is made with --keep outlasts its first command")
	}
	if kept == nil && !dir.Alive() {
		return hint.New("the run "+h.ID.Short()+" was killed, and its sandbox takes no more work",
			commandOn("kill", h.ID)+" collects what it did, and removes it")
	}
	return nil
}

// statusOfExisting returns the status of a sandbox that parallel-cc created, and that the provider still has.
func (h *Handle) statusOfExisting(ctx context.Context) (Status, error) {
	if err := h.WaitReady(ctx); err != nil {
		return Status{}, err
	}
	status, err := h.Status(ctx)
	if err != nil {
		return Status{}, err
	}
	if h.Container != "" {
		message := "the run " + h.ID.Short() + " is in a container of your own, which parallel-cc never changes"
		return Status{}, hint.New(message, "use the engine's own commands")
	}
	if !status.exists {
		return Status{}, status.NotRunningError()
	}
	return status, nil
}

// Resize changes the limits that are Required. It also changes the size of the disk, unless disk is zero.
func (h *Handle) Resize(ctx context.Context, limits provider.Limits, disk int64) error {
	resizer := h.manager.Provider.Features().Resizer
	if resizer == nil {
		return UnsupportedError(h.manager.Provider, "change the limits of a sandbox")
	}
	if _, err := h.statusOfExisting(ctx); err != nil {
		return err
	}
	return resizer.Resize(ctx, h.ID, limits, disk)
}
