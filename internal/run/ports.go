package run

import (
	"context"

	"parallel-cc/internal/forward"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
)

// servePorts forwards until stop.
func (r Runner) servePorts(id provider.ID, box *client.Sandbox, set *forward.Set, ports []forward.Port) (stop func()) {
	drop := r.Store.NotePorts(id, ports)
	pause := set.Serve(box.Dial, func(port uint16) {
		r.Log.Warnf("a connection came for port %d, where nothing in the sandbox listens yet", port)
	})
	return func() { pause(); drop() }
}

// publishPorts serves the run's own, if it has any.
func (r *run) publishPorts() (stop func()) {
	ports := r.newResult().Ports
	if len(ports) == 0 {
		return func() {}
	}
	for _, port := range ports {
		r.Log.Tipf("port %d is at %s", port.Port, port.URL)
	}
	return r.servePorts(r.session.ID, r.box, r.Ports, ports)
}

// Forward serves ports until ctx or the sandbox ends, and calls ready once it does.
func (h *Handle) Forward(ctx context.Context, set *forward.Set, pattern forward.URLPattern, ready func([]forward.Port)) error {
	box, err := h.Connect(ctx)
	if err != nil {
		return err
	}
	defer box.Close()
	ports := set.Ports(pattern, string(h.ID), h.Name)
	defer h.servePorts(h.ID, box, set, ports)()
	ready(ports)
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-box.Ended():
		return nil
	}
}
