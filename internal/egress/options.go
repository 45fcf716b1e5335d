package egress

import (
	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/egress/sshagent"
)

// Options says which services a gateway offers to a sandbox. Each service is optional.
type Options struct {
	Network *outbound.Network
	// Proxy starts the proxy, for a sandbox that has no network. Without Hosts, the proxy refuses every request.
	Proxy  bool
	Hosts  allow.List
	Model  *broker.ModelOptions
	NPM    *NPM
	SSHKey *sshagent.Key
	// Shared is set for a sandbox that outlives this gateway, and that may have other gateways at the same time.
	Shared bool
}

// usesHostNetwork reports whether some service will connect to other machines.
func (o Options) usesHostNetwork() bool { return len(o.Hosts) > 0 || o.Model != nil || o.NPM != nil }
