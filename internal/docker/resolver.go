package docker

import (
	"context"

	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/provider"
)

// networkInspector implements provider.NetworkInspector.
type networkInspector struct{ connector *connector }

func (n networkInspector) IsInternal(ctx context.Context, network string) (bool, error) {
	e, err := n.connector.connect(ctx)
	if err != nil {
		return false, err
	}
	return e.networks.isInternal(ctx, network)
}

// isInternal reports whether a Spec.Network is one of the user's that has no route to other networks.
func (s networkService) isInternal(ctx context.Context, name string) (bool, error) {
	if !isUsersNetwork(name) {
		return false, nil
	}
	found, err := s.describe(ctx, name)
	return found.Internal, err
}

// useResolver prepares an isolated container for the guest's resolver. A container with no network at all also has
// the support directory's resolv.conf.
func (p *containerPlan) useResolver(host *container.HostConfig) {
	switch {
	case p.engine.Podman && p.network == provider.NetworkNone:
		// Docker makes this setting by itself. On an internal network Podman gets no resolver, because
		// its DNS server runs outside the container, and so could not pass queries on to the guest.
		host.Sysctls = map[string]string{provider.LowPortsSysctl: "0"}
	case !p.engine.Podman && p.internalNetwork:
		// Docker's own DNS server answers for the network's containers. It passes every other query to this
		// address inside the container, and no longer to the host's DNS servers.
		host.DNS = []string{provider.ResolverAddress}
		host.DNSSearch = []string{"."}
	}
}
