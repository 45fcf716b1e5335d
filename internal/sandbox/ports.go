package sandbox

import (
	"context"

	"parallel-cc/internal/forward"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// ServePorts forwards connections from the listeners in set to the sandbox, until stop is called. ports describes those
// listeners for `sandbox status`.
func (s *Sandbox) ServePorts(set *forward.Set, ports []forward.Port) (stop func()) {
	return s.manager.servePorts(s.ID(), s.guest, set, ports)
}

// ForwardPorts forwards connections from the listeners in set until ctx or the sandbox ends. It calls ready once the
// forwarding works.
func (h *Handle) ForwardPorts(
	ctx context.Context, set *forward.Set, pattern forward.URLPattern, ready func([]forward.Port),
) error {
	guest, err := h.Connect(ctx)
	if err != nil {
		return err
	}
	defer guest.Close()
	ports := set.Ports(pattern, string(h.ID), h.Name)
	stop := h.manager.servePorts(h.ID, guest, set, ports)
	defer stop()
	ready(ports)
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-guest.Ended():
		return nil
	}
}

// RememberPorts makes a restart of the sandbox forward these ports too. It does nothing if the sandbox is not shared.
func (h *Handle) RememberPorts(ctx context.Context, rules []forward.Rule) error {
	if h.Kept == nil {
		return nil
	}
	return h.manager.editKept(ctx, h.ID, func(kept *session.Kept) error {
		kept.Ports = forward.Merge(kept.Ports, rules)
		return nil
	})
}

func (m Manager) servePorts(id provider.ID, guest *client.Client, set *forward.Set, ports []forward.Port) func() {
	unregister := m.State.Session(id).RegisterPorts(ports)
	stopServing := set.Serve(guest.Dial, func(port uint16) {
		m.Log.Warnf("could not forward a connection: nothing in the sandbox is listening on port %d yet", port)
	})
	return func() {
		stopServing()
		unregister()
	}
}
