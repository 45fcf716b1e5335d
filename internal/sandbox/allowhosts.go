package sandbox

import (
	"context"
	"errors"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// CheckHasAllowlist refuses a sandbox whose allowlist AllowHosts could not change.
func (h *Handle) CheckHasAllowlist(ctx context.Context) error {
	if h.IsBatch() {
		return h.batchError()
	}
	status, err := h.statusOfExisting(ctx)
	if err != nil {
		return err
	}
	isolated, err := provider.IsIsolated(ctx, h.manager.Provider, h.Network)
	switch {
	case err != nil:
		return err
	case !isolated:
		return hint.New("sandbox "+h.ID.Short()+" has no allowlist: it is on the network "+h.Network+
			", where every host can be reached", "to limit the hosts, create a sandbox with --network none")
	case status.Kept || h.Dir().HasHostWatcher():
		return nil
	case status.State != Running:
		return h.notRunningError(status)
	}
	return hint.New("sandbox "+h.ID.Short()+" cannot be given more hosts: "+
		"its command has ended, or an older version of parallel-cc runs it", "start a new run with --allow-host")
}

// AllowHosts adds rules to the allowlist of the sandbox's running commands, and of its later ones. The rules are in
// effect when it returns. CheckHasAllowlist must have succeeded.
func (h *Handle) AllowHosts(ctx context.Context, rules allow.List) error {
	err := h.Dir().AddHosts(ctx, rules.Strings())
	if errors.Is(err, session.ErrHostsNotConfirmed) {
		return hint.With(err, "it may be suspended, as by Ctrl-Z; the hosts are allowed as soon as it continues")
	}
	return err
}
