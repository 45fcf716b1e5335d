package proxy

import (
	"net/netip"

	"parallel-cc/internal/egress/allow"
)

// refusedError is the error for a target that the allowlist does not allow.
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
		return "blocked " + e.target.String() + ", which resolves to the private address " + e.resolved.String() +
			"; allow that address with " + e.flag()
	}
	return "blocked " + e.target.String() + ", which is not on the allowlist; allow it with " + e.flag()
}
