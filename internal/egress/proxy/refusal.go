package proxy

import (
	"cmp"
	"net/netip"
	"strings"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/hint"
)

// refusedError is the error for a target that the allowlist does not allow.
type refusedError struct {
	target allow.Target
	// resolved is set if the target's name is allowed, but resolved to this address, which is not allowed.
	resolved netip.Addr
}

// rule returns the rule that would allow the connection. A target without a port stands for a DNS lookup.
func (e *refusedError) rule() string {
	switch {
	case e.resolved.IsValid():
		return allow.Target{Addr: e.resolved, Port: e.target.Port}.Rule()
	case e.target.Port == 0:
		return cmp.Or(allow.PresetFor(e.target.Name), e.target.Name)
	}
	return e.target.Rule()
}

// flag returns the command-line flag that would allow the connection.
func (e *refusedError) flag() string { return "--allow-host " + e.rule() }

func (e *refusedError) Error() string {
	switch {
	case e.resolved.IsValid():
		return "blocked " + e.target.String() + ", which resolves to the private address " + e.resolved.String() +
			"; allow that address with " + e.flag()
	case e.target.Port == 0:
		return "blocked a lookup of " + e.target.Name + ", which is not on the allowlist; allow it with " + e.flag()
	}
	return "blocked " + e.target.String() + ", which is not on the allowlist; allow it with " + e.flag()
}

// advice returns the error's message, with the command that lifts the refusal at once if updateCommand is set.
func (e *refusedError) advice(updateCommand string) string {
	if updateCommand == "" {
		return e.Error()
	}
	rule := e.rule()
	if strings.HasPrefix(rule, "[") { // Nothing else in a rule for one target is special to a shell.
		rule = hint.ShellQuote(rule)
	}
	// The first line of a refused connection ends with its flag, which scripts read. A refused lookup is one line.
	separator := "\n"
	if e.target.Port == 0 {
		separator = ", "
	}
	return e.Error() + separator + "or without a restart: `" + updateCommand + " --allow-host " + rule + "`"
}
