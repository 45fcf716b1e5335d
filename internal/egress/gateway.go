// Package egress is a sandbox's only way out while its network is off. The guest listens on loopback and
// carries each connection to the host, where the proxy checks the connection or a broker adds a credential.
package egress

import (
	"context"
	"time"

	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// drainTimeout is how long Close waits for slow servers to accept what a command sent.
const drainTimeout = 10 * time.Second

// Gateway serves the proxy and the brokers over one tunnel.
type Gateway struct {
	// Env holds the NAME=VALUE entries that point a command at the gateway.
	Env []string
	// Model is nil unless Options.Model is set.
	Model *broker.Model

	options Options
	// proxy is nil unless Options.Proxy is set.
	proxy *proxy.Proxy
	// The two groups stop separately, because the proxy goes on draining after all credentials are withdrawn.
	proxyListeners, brokerListeners *listenerGroup
}

// Open starts a gateway, which works until Close. ctx limits only the opening.
func Open(ctx context.Context, sandbox *client.Client, options Options, log provider.Log) (*Gateway, error) {
	if options.usesHostNetwork() {
		for _, err := range options.Network.Ignored {
			log.Warnf("%v; %s", err, hint.Of(err))
		}
	}
	opener := &listenerOpener{sandbox: sandbox, queue: options.Shared, log: log}
	gateway := &Gateway{options: options, proxyListeners: opener.newGroup(ctx), brokerListeners: opener.newGroup(ctx)}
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
	if g.proxy != nil && len(g.options.Hosts) > 0 {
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

// Traffic returns the destinations that were requested from the proxy, or nil if the gateway has no proxy.
func (g *Gateway) Traffic() *proxy.Traffic {
	if g.proxy == nil {
		return nil
	}
	return new(g.proxy.Traffic())
}
