// Package kube is the back end for Kubernetes: one pod for each sandbox.
//
// Of client-go it takes only the kubeconfig, the credentials and the WebSocket.
// The typed clients would add their schemes to every start of the program.
package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Name is the provider's.
const Name = "kubernetes"

// Options configures the back end.
type Options struct {
	// Kubeconfig is empty for the files that kubectl would read, and so are
	// Context and Namespace for its choices.
	Kubeconfig, Context, Namespace string
	// CPURequest and MemoryRequest give way to a lower limit.
	CPURequest    float64
	MemoryRequest int64
	// Disk, unless zero, is the request and the limit of ephemeral storage.
	Disk        int64
	PullSecrets []string
	// Grace is how long a pod keeps its files without an owner, and Lifetime how long it may last at all.
	Grace, Lifetime time.Duration
	// StartTimeout is how long a pod may be stuck before it has started.
	StartTimeout time.Duration
	// Silence is how long a tunnel may go without a sign of life. Zero is 45 seconds.
	Silence time.Duration
	Guests  binary.Store
	Log     provider.Log
}

// Provider implements provider.Provider. It reads the kubeconfig on first use.
type Provider struct {
	options Options
	cluster func() (*cluster, error)

	mu sync.Mutex
	// stages holds how far this process has got with each sandbox that it has not removed.
	stages    map[provider.ID]stage
	elsewhere map[string]*Provider
}

// New returns the back end.
func New(options Options) *Provider { return newAt(options, "") }

// newAt insists on a server, unless that is empty.
func newAt(options Options, server string) *Provider {
	if options.Silence == 0 {
		options.Silence = 45 * time.Second
	}
	return &Provider{
		options: options, stages: map[provider.ID]stage{}, elsewhere: map[string]*Provider{},
		cluster: sync.OnceValues(func() (*cluster, error) {
			c, err := loadCluster(options)
			if server != "" && (err != nil || c.server != server) {
				return nil, hint.New(fmt.Sprintf("that run is on the cluster at %s, as the context %s, which this kubeconfig does not have", server, options.Context), "set KUBECONFIG as it was then")
			}
			return c, err
		}),
	}
}

// Name implements provider.Provider.
func (*Provider) Name() string { return Name }

// Capabilities implements provider.Provider.
func (p *Provider) Capabilities() provider.Capabilities {
	return provider.Capabilities{Images: true, ResourceLimits: true, NetworkIsolation: true, Remote: true, GracePeriod: p.options.Grace}
}

// Features implements provider.Provider.
func (p *Provider) Features() provider.Features {
	return provider.Features{Volumes: p, Locator: p, ContextSwitcher: p, Rechecker: p}
}

// Close implements provider.Provider. Connections end with the process.
func (*Provider) Close() error { return nil }

const namespacePart = "/namespaces/"

// Location implements provider.Locator.
func (p *Provider) Location(context.Context) string {
	c, err := p.cluster()
	if err != nil {
		return ""
	}
	return c.server + namespacePart + c.namespace + "#" + c.context
}

// At implements provider.ContextSwitcher.
func (p *Provider) At(ctx context.Context, location string) provider.Provider {
	address, name, _ := strings.Cut(location, "#")
	cut := strings.LastIndex(address, namespacePart)
	if cut < 0 || location == p.Location(ctx) {
		return p
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.elsewhere[location] == nil {
		options := p.options
		options.Context, options.Namespace = name, address[cut+len(namespacePart):]
		p.elsewhere[location] = newAt(options, address[:cut])
	}
	return p.elsewhere[location]
}

// reach validates id.
func (p *Provider) reach(id provider.ID) (*cluster, error) {
	if err := id.Validate(); err != nil {
		return nil, err
	}
	return p.cluster()
}

type stage int

const (
	foreign stage = iota
	// planned means that the cluster has nothing of it, and requested that it may have.
	planned
	requested
	live
)

// advance returns the stage that a sandbox was at.
func (p *Provider) advance(id provider.ID, to stage) (was stage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if was, p.stages[id] = p.stages[id], to; to == foreign {
		delete(p.stages, id)
	}
	return was
}

func (p *Provider) hasLive() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Contains(slices.Collect(maps.Values(p.stages)), live)
}

// podName is known before the pod exists, so that even a create whose answer never came can be undone.
func podName(id provider.ID) string { return "parallel-cc-" + string(id) }
