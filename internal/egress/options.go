package egress

import (
	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/egress/sshagent"
)

// Options says which services a gateway offers to a sandbox. Each service is optional.
type Options struct {
	// Network is nil if no service needs it yet. It is then made from Getenv when the first host is allowed.
	Network *outbound.Network
	Getenv  func(string) string
	// Isolated starts the resolver, for a sandbox that can reach other hosts only through the gateway.
	Isolated bool
	// InternalNetwork means that an isolated sandbox can reach other containers by itself.
	InternalNetwork bool
	// UpdateCommand, if set, is the start of the command that a refusal suggests for calling Gateway.Allow.
	UpdateCommand string
	// Proxy starts the proxy, for an isolated sandbox. Without Hosts, the proxy refuses every request.
	Proxy  bool
	Hosts  allow.List
	Model  *broker.ModelOptions
	NPM    *NPM
	SSHKey *sshagent.Key
	// Shared is set for a sandbox that outlives this gateway, and that may have other gateways at the same time.
	Shared bool
}

// IsEmpty reports whether the gateway would offer no service, and so need not be opened.
func (o Options) IsEmpty() bool { return o.Network == nil && !o.Isolated }

// usesHostNetwork reports whether some service will connect to other machines.
func (o Options) usesHostNetwork() bool { return len(o.Hosts) > 0 || o.Model != nil || o.NPM != nil }
