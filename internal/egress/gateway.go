// Package egress is a sandbox's only way out while its network is off. The guest listens on loopback and
// carries each connection to the host, where the proxy checks the connection or a broker adds a credential.
package egress

import (
	"context"
	"net/netip"
	"time"

	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
)

// drainTimeout is how long Close waits for slow servers to accept what a command sent.
const drainTimeout = 10 * time.Second

// Gateway serves the resolver, the proxy and the brokers over one tunnel.
type Gateway struct {
	// Env holds the NAME=VALUE entries that point a command at the gateway.
	Env []string
	// Model is nil unless Options.Model is set.
	Model *broker.Model

	options Options
	log     provider.Log
	// proxy checks and makes every connection to an allowed host. It is nil unless Options.Proxy or Isolated is set.
	proxy *proxy.Proxy
	// forwarded holds the addresses in the sandbox that lead to the host's loopback.
	forwarded []netip.AddrPort
	// The two groups stop separately, because the proxy goes on draining after all credentials are withdrawn.
	proxyListeners, brokerListeners *listenerGroup
}

// Open starts a gateway, which works until Close. ctx limits only the opening.
func Open(ctx context.Context, sandbox *client.Client, options Options, log provider.Log) (*Gateway, error) {
	if options.usesHostNetwork() {
		warnOfIgnoredCAs(options.Network, log)
	}
	opener := &listenerOpener{sandbox: sandbox, queue: options.Shared, log: log}
	gateway := &Gateway{
		options:         options,
		log:             log,
		proxyListeners:  opener.newGroup(ctx),
		brokerListeners: opener.newGroup(ctx),
	}
	if err := newSetup(gateway, sandbox, log).run(ctx); err != nil {
		gateway.brokerListeners.stop()
		gateway.proxyListeners.stop()
		return nil, err
	}
	return gateway, nil
}

// Close delivers the last data that the command sent, and ends every connection.
// It returns once every model request has been charged.
func (g *Gateway) Close() {
	g.brokerListeners.stop()
	if g.proxy != nil && len(g.proxy.Hosts()) > 0 {
		g.drainProxy()
	}
	g.proxyListeners.stop()
	if g.Model != nil {
		g.Model.Wait()
	}
}

func (g *Gateway) drainProxy() {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	state := proxy.ClientsExited
	if g.options.Shared {
		state = proxy.ClientsMayBeRunning
	}
	g.proxy.Drain(ctx, state, g.proxyListeners.countArrivals)
}

// Traffic returns the destinations that the sandbox requested. It is nil if there were none, and the sandbox had no
// proxy to ask.
func (g *Gateway) Traffic() *proxy.Traffic {
	if g.proxy == nil {
		return nil
	}
	traffic := g.proxy.Traffic()
	if !g.options.Proxy && len(traffic.Allowed)+len(traffic.Refused) == 0 {
		return nil
	}
	return &traffic
}
