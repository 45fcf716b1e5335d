package egress

import (
	"context"
	"net/netip"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/dns"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// openResolver asks the guest for the sandbox's DNS queries, and does not wait for its reply. It returns nil if the
// options ask for no resolver.
func (s *setup) openResolver(ctx context.Context) (*client.Resolver, error) {
	if !s.options.Isolated {
		return nil, nil
	}
	resolver, err := s.sandbox.Resolve(ctx, provider.ResolverAddress+":53")
	if err != nil {
		return nil, err
	}
	// The resolver ends together with the listeners, so that no other gateway gets its addresses any earlier.
	context.AfterFunc(s.gateway.proxyListeners.ctx, resolver.Close)
	return resolver, nil
}

// awaitHostname returns the sandbox's own host name, or "" if it is not known.
func awaitHostname(ctx context.Context, resolver *client.Resolver) string {
	info, _ := resolver.Info(ctx) // serveResolver reports the error.
	return hostnameOf(info)
}

func hostnameOf(info tunnel.ResolverInfo) string {
	name, _ := allow.ParseName(info.Hostname) // No client can look up a name that is invalid.
	return name
}

// serveResolver answers queries until the gateway closes. The proxy works even if the sandbox can have no resolver.
func (g *Gateway) serveResolver(resolver *client.Resolver) {
	ctx := g.proxyListeners.ctx
	info, err := resolver.Info(ctx)
	if err != nil {
		if ctx.Err() == nil {
			g.log.Debugf("the sandbox has no resolver, so only programs that use the proxy reach hosts: %v", err)
		}
		return
	}
	names := sandboxNames{
		gateway:  g,
		hostname: hostnameOf(info),
		table:    newNameTable(g.proxy, g.proxyListeners, info.Range),
	}
	resolver.Serve(func(query []byte) []byte { return dns.Respond(query, names) })
}

// sandboxNames implements dns.Names. It decides by the allowlist alone. The host looks up a name only
// when a connection to that name arrives, and then checks it as the proxy does.
type sandboxNames struct {
	gateway  *Gateway
	hostname string
	table    *nameTable
}

func (n sandboxNames) Exists(name string) bool {
	ports, _ := n.gateway.proxy.Hosts().Ports(name)
	return len(ports) > 0 || proxy.IsOwnName(name, n.hostname)
}

func (n sandboxNames) Lookup(name string) (netip.Addr, error) {
	if proxy.IsOwnName(name, n.hostname) {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1}), nil
	}
	ports, anyPort := n.gateway.proxy.Hosts().Ports(name)
	if len(ports) == 0 {
		n.gateway.proxy.RefuseLookup(n.gateway.proxyListeners.ctx, name)
		return netip.Addr{}, dns.ErrNoSuchName
	}
	if anyPort {
		n.gateway.log.Warnf("for programs that ignore proxy settings, the port * means only 80 and 443; " +
			"name any other port that they need, as in --allow-host HOST:5432")
	}
	return n.table.open(name, ports)
}
