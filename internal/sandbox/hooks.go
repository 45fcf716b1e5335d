package sandbox

import (
	"context"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/workspace"
)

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
