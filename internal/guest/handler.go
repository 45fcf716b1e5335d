//go:build linux

package main

import (
	"errors"
	"sync"

	"parallel-cc/internal/tunnel"
)

// handler answers the calls of one tunnel, and holds the state that ends with that tunnel.
type handler struct {
	server  *server
	sockets socketTable
	// descriptors wait here for the Exec call that names them.
	descriptors descriptorTable

	mu     sync.Mutex
	leases []tunnel.Lease
	// busy means that the tunnel has been counted in server.busyTunnels.
	busy   bool
	closed bool
}

// handle answers one call, and closes it.
func (h *handler) handle(call *tunnel.Call) {
	defer call.Close()
	if call.Request.Accept != nil || call.Request.Connect != 0 || call.Request.Dial != "" {
		// A call that becomes a connection has no last event.
		if err := h.forwardConnection(call); err != nil {
			sendFailure(call, err)
		}
		return
	}
	done, err := h.answer(call)
	if err != nil {
		sendFailure(call, err)
		return
	}
	_ = call.SendEvent(tunnel.Event{Done: &done}) // This fails only if the host is gone.
}

// answer carries out the request of a call that ends with a Done event.
func (h *handler) answer(call *tunnel.Call) (done tunnel.Done, err error) {
	pipe := call.Pipes[0]
	switch request := call.Request; {
	case request.Exec != nil:
		h.markBusy()
		done, err = h.server.execute(call, &h.descriptors)
	case request.Descriptor != nil:
		done, err = h.descriptors.serve(call)
	case request.Upload != nil:
		err = unpack(pipe, *request.Upload)
	case request.Download != nil:
		done.Sent[0], err = packTree(pipe, string(request.Download.Path))
	case request.List != nil:
		done.Sent[0], err = listTree(pipe, *request.List)
	case request.Fetch != nil:
		done.Sent[0], err = packNamed(pipe, pipe, string(request.Fetch.Path))
	case request.Remove != nil:
		err = removeNamed(pipe, string(request.Remove.Path))
	case request.Swap != nil:
		err = swap(pipe, *request.Swap)
	case request.Examine != nil:
		done.Sent[0], err = h.examine(pipe, *request.Examine)
	case request.Lease != nil:
		err = h.addLease(*request.Lease)
	case request.Listen != nil:
		err = h.listen(call)
	case request.Resolve != "":
		err = h.server.resolver.serve(call)
	default:
		err = errors.New("the guest does not know this request")
	}
	return done, err
}

// markBusy counts this tunnel as busy until it ends. A call that starts after the end does not count.
func (h *handler) markBusy() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.busy || h.closed {
		return
	}
	h.busy = true
	h.server.busyTunnels.Add(1)
}

// close must be called once, when the tunnel has ended. It may stop the sandbox.
func (h *handler) close() {
	h.mu.Lock()
	h.closed = true
	if h.busy {
		h.server.busyTunnels.Add(-1)
	}
	leases := h.leases
	h.mu.Unlock()
	h.server.endLeases(leases)
}
