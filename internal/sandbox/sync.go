package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/transfer"
)

// syncMode says when a sync happens, which decides its direction and what it reports.
type syncMode int

const (
	// toHost follows a command, and only applies the sandbox's changes.
	toHost syncMode = iota
	// beforeCommand also gives the sandbox the host's changes. Conflicts are reported by the sync after the command.
	beforeCommand
	// onRequest is for `sandbox apply`. It syncs in both directions, and applies changes that are held for review.
	onRequest
	// forced is onRequest that takes the sandbox's side of each conflict.
	forced
)

// syncer keeps a shared sandbox and the host in step, under the lock that all users of the sandbox respect. Its methods
// need a guest only for a copy.
type syncer struct{ changeSet }

// sync does nothing for a sandbox that is being torn down, whose changes the teardown applies. The result is valid
// after an error.
func (s syncer) sync(ctx context.Context, guest *client.Client, mode syncMode) (workspace.ApplyResult, error) {
	isHeld := s.work.NoApply && mode != onRequest && mode != forced
	if isHeld || s.dir().KillRequested() {
		return workspace.ApplyResult{}, nil
	}
	id := s.record.ID
	unlock, err := s.manager.locks().lockKept(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return workspace.ApplyResult{}, nil
	}
	if err != nil {
		return workspace.ApplyResult{}, err
	}
	defer unlock()

	files := workspace.NewSyncer(s.work, string(id))
	result, err := s.applyToHost(ctx, files, guest, mode)
	if mode == beforeCommand {
		result.Pending = false
	}
	s.report(result)
	if result.Pending {
		s.manager.Log.Alertf("these changes stay in the sandbox. Review them with %s, or apply them anyway with %s",
			hintCommand("diff", id), hintCommand("apply --force", id))
	}
	if err != nil {
		retry := "try again with " + hintCommand("apply", id)
		return result, notAppliedError(err, retry)
	}
	if mode != toHost {
		s.updateSandbox(ctx, files, guest, result)
	}
	return result, nil
}

func (s syncer) applyToHost(
	ctx context.Context, files *workspace.Syncer, guest *client.Client, mode syncMode,
) (workspace.ApplyResult, error) {
	// This is asked before the sync, so that the sync includes everything that the last process did.
	wasIdle := false
	if mode == toHost && !s.work.Copy && guest != nil {
		_, wasIdle = guest.IdleSince(ctx)
	}
	if err := s.work.Reload(); err != nil {
		return workspace.ApplyResult{}, err
	}
	options := s.applyOptions(mode == forced)
	options.BeforeCommand = mode == beforeCommand
	result, err := files.ToHost(ctx, guest, options)
	if err == nil && wasIdle {
		workspace.NewGuard(s.work).MarkIdle()
	}
	return result, err
}

// updateSandbox gives the sandbox the host's changes. A failure is only a warning, because no change is lost by it.
func (s syncer) updateSandbox(
	ctx context.Context, files *workspace.Syncer, guest *client.Client, applied workspace.ApplyResult,
) {
	err := errors.New("the same files have changed in the sandbox and on the host")
	if !slices.ContainsFunc(applied.Conflicts, transfer.Conflict.IsBlocking) {
		err = files.ToSandbox(ctx, guest)
	}
	if err != nil && ctx.Err() == nil {
		s.manager.Log.Warnf("could not sync the checkout's latest changes to the sandbox: %v", err)
	}
}

// withCollected calls use while the changes of a copy are on the host. It applies nothing.
func (s syncer) withCollected(ctx context.Context, guest *client.Client, use func() error) (err error) {
	unlock, err := s.manager.locks().lockKept(ctx, s.record.ID)
	if err != nil {
		return err
	}
	defer unlock()
	defer func() { err = errors.Join(err, s.work.DropCollected()) }()
	if err := s.work.Reload(); err != nil {
		return err
	}
	if s.work.Copy {
		if _, err := workspace.CollectLive(ctx, s.work, guest); err != nil {
			return err
		}
	}
	return use()
}

// updateBindMount calls update with the latest stored record of a bind-mounted workspace. It does nothing for a copy.
func (s syncer) updateBindMount(ctx context.Context, update func() error) error {
	if s.work.Copy {
		return nil
	}
	unlock, err := s.manager.locks().lockKept(ctx, s.record.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // The sandbox is being torn down, and the teardown makes the same checks.
	}
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.work.Reload(); err != nil {
		return err
	}
	return update()
}
