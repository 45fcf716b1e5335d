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

// interContainerTraffic is the option that says whether the containers on a bridge network can talk to each other.
const interContainerTraffic = "com.docker.network.bridge.enable_icc"

// networkService makes the requests that concern networks.
type networkService struct {
	api    *apiClient
	labels labelPrefix
	cache  cacheDir
	// bridgeName names the network that is created for provider.NetworkBridge.
	bridgeName string
}

// resolvedNetwork is a Spec.Network as the engine knows it.
type resolvedNetwork struct {
	// mode is the engine's network mode.
	mode string
	// internal means that the network is one of the user's, and has no route to other networks.
	internal bool
}

// resolve looks a Spec.Network up.
// It warns if the network lets a sandbox reach the host's services or other containers.
func (s networkService) resolve(ctx context.Context, name string) (resolvedNetwork, error) {
	if name == "" || name == provider.NetworkNone {
		return resolvedNetwork{mode: provider.NetworkNone}, nil
	}
	found, err := s.describe(ctx, name)
	if err != nil {
		return resolvedNetwork{}, err
	}
	log := s.api.log
	switch {
	case found.Driver == "null":
		return resolvedNetwork{mode: provider.NetworkNone}, nil
	case found.Driver == provider.NetworkHost:
		log.Warnf("the sandbox is on the host's network, and can reach every service there, including on localhost")
		return resolvedNetwork{mode: provider.NetworkHost}, nil
	case s.api.podman:
		log.Warnf("Podman lets the containers on the network %q talk to each other", found.Name)
		return resolvedNetwork{mode: found.Name, internal: found.Internal}, nil
	case found.Options[interContainerTraffic] != "false":
		log.Warnf("the network %q lets the sandbox talk to the other containers on it", found.Name)
	}
	return resolvedNetwork{mode: found.ID, internal: found.Internal}, nil
}

// isUsersNetwork reports whether a Spec.Network names a network that the user has created.
func isUsersNetwork(name string) bool {
	return !slices.Contains([]string{"", provider.NetworkNone, provider.NetworkBridge, provider.NetworkHost}, name)
}

// describe returns the network for any Spec.Network other than provider.NetworkNone.
func (s networkService) describe(ctx context.Context, name string) (network.Inspect, error) {
	switch name {
	case provider.NetworkHost:
		return network.Inspect{Driver: provider.NetworkHost}, nil
	case provider.NetworkBridge:
		return s.ensureBridge(ctx)
	}
	found, err := callForResult(ctx, s.api, func(ctx context.Context) (network.Inspect, error) {
		return s.api.sdk.NetworkInspect(ctx, name, network.InspectOptions{})
	})
	if cerrdefs.IsNotFound(err) {
		err := hint.New(fmt.Sprintf("the container engine has no network %q", name),
			"use none, bridge, host, or a name from `docker network ls`")
		return network.Inspect{}, &provider.SettingError{Setting: "network", Err: err}
	}
	return found, err
}

// ensureBridge returns the network for provider.NetworkBridge, and creates it on first use.
func (s networkService) ensureBridge(ctx context.Context) (network.Inspect, error) {
	bridge, exists, err := s.findBridge(ctx)
	if err != nil || exists {
		return bridge, err
	}
	// Engines before 25 let concurrent requests each create a network with the same name.
	unlock, err := fsutil.Lock(ctx, s.cache.lockFile("network"))
	if err != nil {
		return network.Inspect{}, err
	}
	defer unlock()
	// The request also fails if another run has just created the network, so its error counts only if none exists.
	createErr := s.createBridge(ctx)
	bridge, exists, err = s.findBridge(ctx)
	if err != nil || exists {
		return bridge, err
	}
	return network.Inspect{}, hint.With(fmt.Errorf("create the network %q: %w", s.bridgeName, createErr),
		"if the container engine has run out of address pools, remove unused networks with `docker network prune`")
}

func (s networkService) createBridge(ctx context.Context) error {
	options := network.CreateOptions{Driver: "bridge", Labels: map[string]string{s.labels.managedKey(): "true"}}
	if !s.api.podman {
		options.Options = map[string]string{interContainerTraffic: "false"}
	}
	return s.api.call(ctx, func(ctx context.Context) error {
		_, err := s.api.sdk.NetworkCreate(ctx, s.bridgeName, options)
		return err
	})
}

// findBridge looks for the network named bridgeName. If there are several, every run chooses the same one.
func (s networkService) findBridge(ctx context.Context) (bridge network.Inspect, exists bool, err error) {
	options := network.ListOptions{Filters: filters.NewArgs(filters.Arg("name", s.bridgeName))}
	networks, err := callForResult(ctx, s.api, func(ctx context.Context) ([]network.Summary, error) {
		return s.api.sdk.NetworkList(ctx, options)
	})
	if err != nil {
		return network.Inspect{}, false, err
	}
	// The engine's filter also matches part of a name.
	networks = slices.DeleteFunc(networks, func(n network.Summary) bool { return n.Name != s.bridgeName })
	if len(networks) == 0 {
		return network.Inspect{}, false, nil
	}
	return slices.MinFunc(networks, func(a, b network.Summary) int { return strings.Compare(a.ID, b.ID) }), true, nil
}
