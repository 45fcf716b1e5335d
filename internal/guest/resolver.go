//go:build linux

package main

import (
	"os"
	"slices"
	"sync"

	"parallel-cc/internal/tunnel"
)

// resolver passes the sandbox's DNS queries to the host, which decides on every answer. A kept sandbox may have
// several Resolve calls, one for each running command. The zero value is ready to use.
type resolver struct {
	mu sync.Mutex
	// address is empty until the sockets are open. They then stay open, so that a lookup between two commands
	// fails at once.
	address string
	// openErr is why the last attempt to open the sockets failed.
	openErr error
	// calls holds the open Resolve calls, oldest first.
	calls []*resolveCall
	// commands holds the Exec call of each running command, by the pid of the command's shim.
	commands map[int]*tunnel.Call
}

// register makes queries go to a Resolve call. It must be called before the tunnel's next call is accepted, because
// the host starts a command without waiting to hear that the resolver is ready.
func (r *resolver) register(call *tunnel.Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.address == "" {
		r.address, r.openErr = serveDNS(call.Request.Resolve, r.route)
	}
	if r.openErr == nil {
		r.calls = append(r.calls, newResolveCall(call, r.freeRange()))
	}
}

// freeRange returns the lowest range that no call has. The caller must hold r.mu.
func (r *resolver) freeRange() int {
	for candidate := range tunnel.AddressRanges {
		if !slices.ContainsFunc(r.calls, func(c *resolveCall) bool { return c.addressRange == candidate }) {
			return candidate
		}
	}
	return 0
}

// serve carries the queries and responses of a registered call until the host closes it.
func (r *resolver) serve(call *tunnel.Call) error {
	registered, address, err := r.find(call)
	if registered == nil {
		return err
	}
	defer r.remove(registered)
	hostname, _ := os.Hostname()
	registered.serve(tunnel.ResolverInfo{Address: address, Hostname: hostname, Range: registered.addressRange})
	return nil
}

// find returns nil, and the reason, if register could not open the sockets.
func (r *resolver) find(call *tunnel.Call) (registered *resolveCall, address string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.calls, func(c *resolveCall) bool { return c.call == call })
	if i < 0 {
		return nil, "", r.openErr
	}
	return r.calls[i], r.address, nil
}

func (r *resolver) remove(registered *resolveCall) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = slices.DeleteFunc(r.calls, func(c *resolveCall) bool { return c == registered })
}

// trackCommand sends the queries of a command's processes to the Resolve call of the command's own tunnel, until
// untrack is called.
func (r *resolver) trackCommand(call *tunnel.Call, shimPid int) (untrack func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.commands == nil {
		r.commands = map[int]*tunnel.Call{}
	}
	r.commands[shimPid] = call
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.commands, shimPid)
	}
}

// route returns the call that is to answer a client, or nil if there is none. That is the call of the client's own
// command, whose allowlist applies, and whose connections last as long as the client. A process that belongs to no
// running command gets the newest call.
func (r *resolver) route(client clientSocket) *resolveCall {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.calls) == 0 {
		return nil
	}
	newest := r.calls[len(r.calls)-1]
	if len(r.calls) == 1 {
		return newest
	}
	command := r.commandOf(client)
	for _, candidate := range slices.Backward(r.calls) {
		if command != nil && candidate.call.SameTunnel(command) {
			return candidate
		}
	}
	return newest
}

// commandOf returns the Exec call of the command that has a socket, or nil. The caller must hold r.mu.
func (r *resolver) commandOf(client clientSocket) *tunnel.Call {
	// The bound ends a cycle, which pids that are reused during the walk could form.
	const maxDepth = 1000
	pid := client.owner()
	for depth := 0; pid > 0 && depth < maxDepth; depth++ {
		if command, found := r.commands[pid]; found {
			return command
		}
		pid = parentOf(pid)
	}
	return nil
}
