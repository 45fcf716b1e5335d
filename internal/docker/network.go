package docker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/network"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const interContainerTraffic = "com.docker.network.bridge.enable_icc"

// resolveNetwork returns the engine's network mode for what the user asked.
func (p *Provider) resolveNetwork(ctx context.Context, e *engine, name string) (string, error) {
	var found network.Inspect
	var err error
	switch name {
	case "", provider.NetworkNone:
		return provider.NetworkNone, nil
	case provider.NetworkHost:
		found.Driver = provider.NetworkHost
	case provider.NetworkBridge:
		found, err = p.ownNetwork(ctx, e)
	default:
		found, err = ask(ctx, e, func(ctx context.Context) (network.Inspect, error) {
			return e.NetworkInspect(ctx, name, network.InspectOptions{})
		})
		if cerrdefs.IsNotFound(err) {
			err = &provider.SettingError{Setting: "network", Err: hint.New(
				fmt.Sprintf("the engine has no network %q", name), "use none, bridge, host, or a name from `docker network ls`")}
		}
	}
	switch {
	case err != nil:
		return "", err
	case found.Driver == "null":
		return provider.NetworkNone, nil
	case found.Driver == provider.NetworkHost:
		e.log.Warnf("on the host's network, the sandbox can reach every service on this machine, those on localhost too")
		return provider.NetworkHost, nil
	case e.podman:
		e.log.Warnf("Podman lets the containers on the network %q talk to each other", found.Name)
		return found.Name, nil
	case found.Options[interContainerTraffic] != "false":
		e.log.Warnf("the network %q lets the sandbox talk to the other containers on it", found.Name)
	}
	return found.ID, nil
}

// ownNetwork returns our network, and makes it on first use.
func (p *Provider) ownNetwork(ctx context.Context, e *engine) (network.Inspect, error) {
	if found, ok, err := p.findOwnNetwork(ctx, e); ok || err != nil {
		return found, err
	}
	// Engines before 25 let runs that start together each create one of that name.
	unlock, err := fsutil.Lock(ctx, p.lockFile("network"))
	if err != nil {
		return network.Inspect{}, err
	}
	defer unlock()
	options := network.CreateOptions{Driver: "bridge", Labels: map[string]string{p.labels().managed(): "true"}}
	if !e.podman {
		options.Options = map[string]string{interContainerTraffic: "false"}
	}
	_, createErr := ask(ctx, e, func(ctx context.Context) (network.CreateResponse, error) {
		return e.NetworkCreate(ctx, p.options.NetworkName, options)
	})
	found, ok, err := p.findOwnNetwork(ctx, e)
	if !ok && err == nil {
		err = hint.With(fmt.Errorf("create the network %q: %w", p.options.NetworkName, createErr), "if the engine is out of address pools, free some: docker network prune")
	}
	return found, err
}

func (p *Provider) findOwnNetwork(ctx context.Context, e *engine) (network.Inspect, bool, error) {
	name := p.options.NetworkName
	all, err := ask(ctx, e, func(ctx context.Context) ([]network.Summary, error) {
		return e.NetworkList(ctx, network.ListOptions{Filters: filters.NewArgs(filters.Arg("name", name))})
	})
	all = slices.DeleteFunc(all, func(n network.Summary) bool { return n.Name != name })
	if len(all) == 0 {
		return network.Inspect{}, false, err
	}
	return slices.MinFunc(all, func(a, b network.Summary) int { return strings.Compare(a.ID, b.ID) }), true, nil
}
