package proxy

import (
	"net"
	"net/netip"
	"strings"

	"parallel-cc/internal/egress/allow"
)

// Sandbox makes connections from inside a sandbox. They reach only what its commands could reach themselves.
type Sandbox interface {
	// Dial connects to a port on the sandbox's loopback.
	Dial(port uint16) (net.Conn, error)
	// DialAddress connects to HOST:PORT.
	DialAddress(address string) (net.Conn, error)
}

// Local describes the servers that a sandbox reaches without the proxy. Clients send the proxy requests for them
// anyway, because each reads NO_PROXY in its own way, and because NO_PROXY cannot name containers that start later.
type Local struct {
	// Sandbox is nil if the proxy is to reach no such server.
	Sandbox Sandbox
	// Hostname is the sandbox's own host name, in lower case.
	Hostname string
	// HasNetwork means that the sandbox is on an internal network, with other containers.
	HasNetwork bool
}

// IsOwnName reports whether a name always means the sandbox itself.
func IsOwnName(name, hostname string) bool {
	name = strings.TrimSuffix(name, ".localdomain")
	return name != "" && (name == hostname || name == "localhost" || strings.HasSuffix(name, ".localhost"))
}

// dial tries a target from inside the sandbox. If isLocal is false, the allowlist must decide on the target instead.
func (l Local) dial(list allow.List, target allow.Target) (conn net.Conn, isLocal bool, err error) {
	if l.Sandbox == nil {
		return nil, false, nil
	}
	allowed := list.Allows(target)
	switch {
	case target.Name == "localhost" || target.Addr.IsLoopback():
		// The same address can also mean a port of the host, so a failure is left to the allowlist to explain.
		if allowed {
			return nil, false, nil
		}
		conn, err = l.dialLoopback(target)
	case target.Addr.IsUnspecified() || IsOwnName(target.Name, l.Hostname):
		conn, err = l.Sandbox.Dial(target.Port)
		return conn, err == nil || !allowed, err
	case l.HasNetwork && mayBeContainer(list, target):
		conn, err = l.Sandbox.DialAddress(target.String())
	default:
		return nil, false, nil
	}
	return conn, err == nil, err
}

// dialLoopback prefers Dial, which the guests of all releases know.
func (l Local) dialLoopback(target allow.Target) (net.Conn, error) {
	if target.Addr.Is4() && target.Addr != netip.AddrFrom4([4]byte{127, 0, 0, 1}) {
		return l.Sandbox.DialAddress(target.String())
	}
	return l.Sandbox.Dial(target.Port)
}

// mayBeContainer reports whether a target could be on the sandbox's own network. A name with a dot is taken for a
// container's only if no rule matches it, so that an allowed host needs no extra lookup.
func mayBeContainer(list allow.List, target allow.Target) bool {
	if target.Name == "" {
		return !allow.IsPublic(target.Addr) && !list.Allows(target)
	}
	ports, _ := list.Ports(target.Name)
	return len(ports) == 0 || !strings.Contains(target.Name, ".")
}
