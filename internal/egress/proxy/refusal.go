package proxy

import (
	"net/netip"

	"parallel-cc/internal/egress/allow"
)

// refusedError is the error for a target that the allow-list does not allow.
type refusedError struct {
	target allow.Target
	// resolved is set if the target's name is allowed, but resolved to this address, which is not allowed.
	resolved netip.Addr
}

// flag returns the command-line flag that would allow the connection.
func (e *refusedError) flag() string {
	target := e.target
	if e.resolved.IsValid() {
		target = allow.Target{Addr: e.resolved, Port: e.target.Port}
	}
	return "--allow-host " + target.Rule()
}

func (e *refusedError) Error() string {
	if e.resolved.IsValid() {
		return "refused " + e.target.String() + ", which is at the private address " + e.resolved.String() +
			"; allow that with " + e.flag()
	}
	return "refused " + e.target.String() + "; allow it with " + e.flag()
}
