package provider

import "context"

// ResolverAddress is where the guest of an isolated sandbox receives DNS queries. It is not 127.0.0.53, because some
// programs take that address as a sign of systemd-resolved.
//
// A provider makes the sandbox's programs ask this address, and lets the sandbox's user bind ports below 1024.
// If it cannot, only programs that use the proxy reach allowed hosts.
const ResolverAddress = "127.0.0.153"

// ResolverConfig is the content of /etc/resolv.conf in an isolated sandbox.
const ResolverConfig = "nameserver " + ResolverAddress + "\n"

// The kernel setting that holds the lowest port which any user may bind. It belongs to a network namespace.
const (
	LowPortsSysctl = "net.ipv4.ip_unprivileged_port_start"
	LowPortsFile   = "/proc/sys/net/ipv4/ip_unprivileged_port_start"
)

// NetworkInspector is for a provider that has networks of its own.
type NetworkInspector interface {
	// IsInternal reports whether a Spec.Network has no route to other networks.
	IsInternal(ctx context.Context, network string) (bool, error)
}

// IsIsolated reports whether a sandbox on a network reaches other hosts only through its gateway, so that an allowlist
// can be enforced.
func IsIsolated(ctx context.Context, p Provider, network string) (bool, error) {
	switch network {
	case NetworkNone:
		return true, nil
	case NetworkBridge, NetworkHost:
		return false, nil
	}
	inspector := p.Features().Networks
	if inspector == nil {
		return false, nil
	}
	return inspector.IsInternal(ctx, network)
}
