package sandbox

import (
	"context"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// checkHookIndex refuses a command from a git hook if the sandbox could not be given what is being committed. A check
// would otherwise pass without having seen the changes.
func (a *Attached) checkHookIndex(ctx context.Context) error {
	if len(a.work.Repos) == 0 || !gitsync.InCommitHook() {
		return nil
	}
	// The worktrees of a repository share their hooks, but a kept sandbox has only one of them.
	here, err := workspace.FindCheckout("")
	isSameRepository := err == nil && fsutil.RepositoryOf(here.Top) == fsutil.RepositoryOf(a.work.Checkout)
	if isSameRepository && here.Top != a.work.Checkout {
		return hint.New("the sandbox does not have the changes that git is about to commit, because it has the "+
			"worktree "+a.work.Checkout, "in this hook, use `parallel-cc sandbox-run`, or a sandbox of this worktree")
	}
	if !a.work.Repos[0].Private().LacksHookIndex(ctx) {
		return nil
	}
	return hint.New("the sandbox does not have the changes that git is about to commit, because it is not in sync "+
		"with the checkout", "in this hook, use `parallel-cc sandbox-run`, or a kept sandbox without --no-apply")
}

// acceptUsersNewHooks marks the sandbox as idle if new hooks appeared after its last process had ended. Those hooks are
// the user's, and the next sync would otherwise move them aside. In any doubt it does nothing.
func (h *Handle) acceptUsersNewHooks(ctx context.Context) {
	work, _ := h.LoadWorkspace()
	if work == nil || h.Kept == nil {
		return
	}
	guard := workspace.NewGuard(work)
	if _, found := guard.NewFilesSince(); !found {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, client.Grace)
	defer cancel()
	unlock, err := h.manager.locks().lockKept(ctx, h.ID)
	if err != nil {
		return
	}
	defer unlock()
	guest, err := client.Connect(ctx, h.manager.Provider, h.ID)
	if err != nil {
		return
	}
	defer guest.Close()
	idleSince, idle := guest.IdleSince(ctx)
	if !idle || work.Reload() != nil {
		return
	}
	if written, found := guard.NewFilesSince(); found && written.After(idleSince) {
		guard.MarkIdle()
	}
}
