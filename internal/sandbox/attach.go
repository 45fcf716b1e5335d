package sandbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
)

// AttachOptions describes a command that is to run in an existing sandbox.
type AttachOptions struct {
	// Agent means that the command is a coding agent, which must see no secret file.
	Agent bool
	// Detached means that the command runs in the background, while the user goes on working.
	Detached bool
	// EnvFiles are the command's env files, relative to the checkout. They count as secrets from now on.
	EnvFiles []string
	// Credentials are the resolved paths of host files that no mount may show.
	Credentials []string
}

// Attached is a connection to a sandbox that another process created, for one command.
type Attached struct {
	Sandbox
	handle  *Handle
	options AttachOptions
}

// Attach connects to the sandbox and syncs it with the host. It then verifies that the sandbox still accepts commands,
// has the same checkout, and can reach nothing that a new sandbox could not. Call WaitReady first.
func (h *Handle) Attach(ctx context.Context, options AttachOptions) (*Attached, error) {
	work, err := h.loadVerifiedWorkspace()
	if err != nil {
		return nil, err
	}
	if work != nil && work.Rules.Audit {
		return nil, auditedExecError(h.ID)
	}
	h.acceptUsersNewHooks(ctx)
	a := &Attached{Sandbox: h.newSandbox(work, options), handle: h, options: options}
	if err := a.prepare(ctx); err != nil {
		a.disconnect()
		return nil, err
	}
	return a, nil
}

func (h *Handle) newSandbox(work *workspace.Record, options AttachOptions) Sandbox {
	s := Sandbox{
		manager: h.manager,
		dir:     h.Dir(),
		record:  h.Record,
		work:    work,
		role:    role{attached: true},
		privacy: workspace.Privacy{Agent: options.Agent, HideSecrets: options.Agent, Credentials: options.Credentials},
		applied: Applied{Handle: h.Sandbox, CreatedAt: time.Now(), Workspace: workspaceMode(work != nil && work.Copy)},
	}
	for _, target := range h.Mounts {
		s.applied.Mounts = append(s.applied.Mounts, provider.Mount{Target: target})
	}
	if h.Kept == nil {
		return s
	}
	s.applied.User = h.Kept.User
	s.applied.DefaultEnv = h.Kept.DefaultEnv
	if work != nil {
		s.role.kept = h.Kept
		s.privacy.HideSecrets = options.Agent || !h.Kept.ShowsSecrets
	}
	return s
}

func (a *Attached) prepare(ctx context.Context) error {
	if err := a.recordEnvFiles(ctx); err != nil {
		return err
	}
	if err := a.connectAndSync(ctx); err != nil {
		return err
	}
	if err := a.handle.checkAcceptsChanges(); err != nil {
		return err
	}
	if a.work == nil {
		return nil
	}
	if err := a.verifyCheckout(ctx); err != nil {
		return err
	}
	if err := a.checkHookIndex(ctx); err != nil {
		return err
	}
	if err := a.verifyMounts(ctx); err != nil {
		return err
	}
	if err := a.markBusy(ctx); err != nil {
		return err
	}
	if a.options.Agent {
		return a.prepareReview(ctx)
	}
	return nil
}

// prepareReview records what the review after an agent compares with.
func (a *Attached) prepareReview(ctx context.Context) error {
	if err := a.loadRepos(ctx); err != nil {
		return err
	}
	if !a.work.NoApply {
		a.before = workspace.ScanFiles(ctx, a.work)
	}
	return nil
}

// loadRepos reads each index, which a sync may not have done. A review needs it to tell which files are tracked.
func (a *Attached) loadRepos(ctx context.Context) error {
	if a.role.isShared() {
		// Reading a split or sparse index uses files in the session, as another command's sync does.
		unlock, err := a.manager.locks().lockKept(ctx, a.ID())
		if err != nil {
			return err
		}
		defer unlock()
	}
	for _, repo := range a.work.Repos {
		_ = repo.Load(ctx) // The review can do without a repository that is gone.
	}
	return nil
}

// recordEnvFiles stores the command's env files as secrets of the sandbox, before a sync could upload them.
func (a *Attached) recordEnvFiles(ctx context.Context) error {
	if !a.role.isShared() || len(a.options.EnvFiles) == 0 {
		return nil
	}
	unlock, err := a.manager.locks().lockKept(ctx, a.ID())
	if err != nil {
		return fmt.Errorf("record the env files as secrets: %w", err)
	}
	defer unlock()
	return a.work.AddEnvFiles(a.options.EnvFiles)
}

// connectAndSync only warns about a failed sync, because the command may be the very remedy, as on a full disk.
func (a *Attached) connectAndSync(ctx context.Context) error {
	// The sync of a bind mount needs no tunnel, so it runs concurrently with connecting.
	synced := make(chan error, 1)
	if a.role.isShared() && !a.work.Copy {
		syncer := a.syncer()
		go func() {
			_, err := syncer.sync(ctx, nil, beforeCommand)
			synced <- err
		}()
	} else {
		synced <- nil
	}
	guest, err := a.handle.Connect(ctx)
	syncErr := <-synced
	if err != nil {
		return err
	}
	a.guest = guest
	if rechecker := a.manager.Provider.Features().Rechecker; rechecker != nil {
		if err := rechecker.Recheck(ctx, a.ID()); err != nil {
			return err
		}
	}
	if a.role.isShared() && a.work.Copy {
		_, syncErr = a.syncer().sync(ctx, guest, beforeCommand)
	}
	if errors.Is(syncErr, errLockTimeout) {
		return syncErr // Every later step needs the same lock.
	}
	if syncErr != nil && ctx.Err() == nil {
		a.manager.Log.Warnf("%v", syncErr)
	}
	return nil
}

// verifyCheckout compares a few files on both sides, if the checkout has no stored identity that could be checked.
func (a *Attached) verifyCheckout(ctx context.Context) error {
	if a.work.Copy || a.work.HasOrigin() {
		return nil
	}
	same, err := seesCheckout(ctx, a.guest, a.work.Checkout, a.work.Mounts.Targets())
	if same || err != nil {
		return err
	}
	return workspace.ReplacedDirError(a.work.Checkout)
}

// verifyMounts checks that the protective mounts are still in place, and that they cover every file which a new
// sandbox would hide from this command.
func (a *Attached) verifyMounts(ctx context.Context) error {
	private, err := workspace.FindPrivateFiles(ctx, a.work, a.privacy)
	if err != nil {
		return err
	}
	mounts := a.work.Mounts.Protective()
	required := len(mounts)
	for _, file := range private {
		mounts = append(mounts, tunnel.WatchedMount{Path: tunnel.Raw(file.Target)})
	}
	if len(mounts) == 0 && a.work.Copy {
		return nil
	}
	report, err := a.guest.CheckMounts(ctx, mounts)
	if err != nil {
		return explainLostMount(a.dir, err)
	}
	if report.Bypass != "" {
		return needsNewSandbox(a.ID(), bypassError{spelling: string(report.Bypass)})
	}
	var exposed []string
	for _, i := range report.Missing {
		if i < required {
			lost := &client.MountLostError{Path: string(mounts[i].Path)}
			return explainLostMount(a.dir, errors.Join(lost, a.manager.stopAtOnce(ctx, a.ID())))
		}
		exposed = append(exposed, private[i-required].Name)
	}
	if len(exposed) == 0 {
		return nil
	}
	return hint.New(
		"the sandbox can read files that must be hidden from this command, "+
			"and files cannot be hidden after a sandbox has started: "+workspace.Summarize(exposed),
		"move them out of the checkout, or create a new sandbox with the same flags as this command "+
			"(add --show PATH for each file that it may read)")
}

// markBusy records that changes to protected files are no longer certain to be the user's.
func (a *Attached) markBusy(ctx context.Context) error {
	if !a.role.isShared() {
		return nil
	}
	// A detached server runs for so long that a change is more likely the user's, and must not be undone.
	options := workspace.BusyOptions{BackUp: !a.options.Detached || a.options.Agent}
	return a.syncer().updateBindMount(ctx, func() error {
		return needsNewSandbox(a.ID(), workspace.NewGuard(a.work).MarkBusy(options))
	})
}

// Finish applies the command's changes if the sandbox is shared. Otherwise the owner applies them when its own command
// ends. The result is valid after an error.
func (a *Attached) Finish(ctx context.Context) (Changes, error) {
	if a.work == nil {
		return Changes{}, nil
	}
	if !a.role.isShared() {
		return Changes{Review: a.review(ctx)}, nil
	}
	changes, err := a.syncAfterCommand(ctx)
	if !errors.Is(err, errLockTimeout) {
		a.recordOwnFiles(ctx, a.options.Detached)
	}
	return changes, err
}

// Close ends the tunnel, and leaves the sandbox running.
func (a *Attached) Close() { a.disconnect() }
