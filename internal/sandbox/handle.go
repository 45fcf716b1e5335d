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
	return work, hint.With(err, hintCommand("kill", h.ID)+" stops the sandbox, and "+
		hintCommand("discard", h.ID)+" then deletes it with any changes")
}

func (h *Handle) syncer(work *workspace.Record) syncer {
	return syncer{changeSet: changeSet{manager: h.manager, record: h.Record, work: work}}
}

// checkUndamaged refuses a session whose record could not be read.
func (h *Handle) checkUndamaged() error {
	return hint.With(h.LoadErr,
		hintCommand("kill", h.ID)+" recovers what it can of the changes, and removes the sandbox")
}

// checkUsable refuses a sandbox that no command may use.
func (h *Handle) checkUsable() error {
	dir := h.Dir()
	// If the kill was interrupted, the next sweep would finish it under the new command.
	beingKilled := h.LoadErr == nil && !h.Finished && dir.KillRequested() && (h.Kept != nil || dir.Alive())
	if beingKilled {
		return hint.New("sandbox "+h.ID.Short()+" is being killed",
			"if the kill was interrupted, run "+hintCommand("kill", h.ID)+" again")
	}
	if h.IsWarm() {
		return hint.New(h.ID.Short()+" is a warm sandbox, which is reserved for the next run",
			"create a sandbox of your own with `parallel-cc sandbox-run --keep`, "+
				"or remove this one with "+hintCommand("kill", h.ID))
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
		h.manager.Log.Infof("waiting for sandbox %s to be ready", dir.ID().Short())
	})
	defer notice.Stop()
	ctx, cancel := h.manager.locks().withTimeout(ctx, "sandbox "+h.ID.Short())
	defer cancel()
	for dir.IsStarting() && dir.Alive() {
		if err := provider.Wait(ctx, interval); err != nil {
			return err
		}
	}
	if dir.IsStarting() {
		return hint.New("sandbox "+h.ID.Short()+" never became ready: the run that was creating it ended first",
			"remove it with "+hintCommand("kill", h.ID)+", and create a new one")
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
	return hint.New("sandbox "+id.Short()+" has just been removed",
		"`parallel-cc sandbox list` shows the remaining sandboxes")
}

// Connect opens a tunnel to the sandbox, or explains why there can be none.
func (h *Handle) Connect(ctx context.Context) (*client.Client, error) {
	if err := h.WaitReady(ctx); err != nil {
		return nil, err
	}
	if h.Container != "" {
		return nil, hint.New("run "+h.ID.Short()+" uses an existing container (--container), not a sandbox",
			"to run another command there, use `parallel-cc sandbox-run --container "+hint.ShellQuote(h.Container)+
				"`")
	}
	if h.IsBatch() {
		return nil, h.batchError()
	}
	if h.Finished {
		return nil, h.notRunningError(h.describe(ctx, nil, ""))
	}
	guest, err := client.Connect(ctx, h.manager.Provider, h.ID)
	if err == nil || ctx.Err() != nil {
		return guest, err
	}
	if status, statusErr := h.Status(ctx); statusErr == nil && status.State != Running {
		return nil, h.notRunningError(status)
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
		return nil, hint.With(err, hint.Of(err)+", or remove the sandbox with "+hintCommand("kill", h.ID))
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
		return hint.New("sandbox "+h.ID.Short()+" is being removed", keepHint)
	}
	if kept == nil && !dir.Alive() {
		return hint.New("run "+h.ID.Short()+" was killed, so its sandbox accepts no more commands or files",
			recoveryHint(h.ID))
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
		message := "run " + h.ID.Short() + " uses an existing container (--container), " +
			"which parallel-cc does not manage"
		return Status{}, hint.New(message, "manage the container with docker or podman")
	}
	if !status.exists {
		return Status{}, h.notRunningError(status)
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
