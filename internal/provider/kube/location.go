package kube

import (
	"context"
	"fmt"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// namespaceSeparator is part of a location, which has the form SERVER/namespaces/NAMESPACE#CONTEXT.
const namespaceSeparator = "/namespaces/"

// Location implements provider.Locator.
func (p *Provider) Location(context.Context) string {
	c, err := p.cluster()
	if err != nil {
		return ""
	}
	return c.server + namespaceSeparator + c.namespace + "#" + c.context
}

// At implements provider.ContextSwitcher.
func (p *Provider) At(ctx context.Context, location string) provider.Provider {
	address, contextName, _ := strings.Cut(location, "#")
	separator := strings.LastIndex(address, namespaceSeparator)
	if separator < 0 || location == p.Location(ctx) {
		return p
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if other := p.byLocation[location]; other != nil {
		return other
	}
	server := address[:separator]
	options := p.options
	options.Context = contextName
	options.Namespace = address[separator+len(namespaceSeparator):]
	other := newProvider(options, func(options Options) (*cluster, error) { return loadClusterAt(options, server) })
	p.byLocation[location] = other
	return other
}

// loadClusterAt is like loadCluster, but fails if the context no longer leads to server.
// In any other cluster a sandbox would seem to be gone. An empty server stands for any.
func loadClusterAt(options Options, server string) (*cluster, error) {
	c, err := loadCluster(options)
	if server != "" && (err != nil || c.server != server) {
		message := fmt.Sprintf(
			"the sandbox is on the cluster at %s, but the kubeconfig has no working context %q for that cluster",
			server, options.Context)
		return nil, hint.New(message, "set KUBECONFIG to the kubeconfig that the sandbox was created with")
	}
	return c, err
}
