// Package kube is the provider for Kubernetes. Each sandbox is one pod.
//
// It uses client-go only for the kubeconfig, the credentials and the WebSocket handshake, and declares
// its own types for the API's objects. The typed clients would register their schemes at every start of the program.
package kube

import (
	"cmp"
	"sync"
	"time"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// Name is the name by which users choose this provider.
const Name = "kubernetes"

// Options configures the provider.
type Options struct {
	// Kubeconfig, Context and Namespace are each empty to use what kubectl would.
	Kubeconfig, Context, Namespace string
	// CPURequest and MemoryRequest are lowered to a sandbox's limit, if that is less.
	CPURequest    float64
	MemoryRequest int64
	// Disk, unless it is zero, is both the request and the limit for ephemeral storage.
	Disk        int64
	PullSecrets []string
	// Grace is how long a pod keeps its files after it has lost its owner.
	Grace time.Duration
	// Lifetime is how long a pod may exist, unless its command's timeout needs longer.
	Lifetime time.Duration
	// StartTimeout is how long a pod that has not yet started may be stuck.
	StartTimeout time.Duration
	// Silence is how long a tunnel may receive nothing before it counts as lost. Zero means remote.DefaultSilence.
	Silence time.Duration
	Guests  binary.Store
	Log     provider.Log
}

// Provider implements provider.Provider.
type Provider struct {
	options Options
	// cluster reads the kubeconfig on first use.
	cluster  func() (*cluster, error)
	progress *progress

	mu sync.Mutex
	// byLocation holds the providers that At has returned.
	byLocation map[string]*Provider
}

// New returns the provider.
func New(options Options) *Provider { return newProvider(options, loadCluster) }

func newProvider(options Options, load func(Options) (*cluster, error)) *Provider {
	options.Silence = cmp.Or(options.Silence, remote.DefaultSilence)
	return &Provider{
		options:    options,
		cluster:    sync.OnceValues(func() (*cluster, error) { return load(options) }),
		progress:   &progress{stages: map[provider.ID]stage{}},
		byLocation: map[string]*Provider{},
	}
}

// Name implements provider.Provider.
func (*Provider) Name() string { return Name }

// Capabilities implements provider.Provider.
func (p *Provider) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		Images:           true,
		ResourceLimits:   true,
		NetworkIsolation: true,
		Remote:           true,
		GracePeriod:      p.options.Grace,
	}
}

// Features implements provider.Provider.
func (p *Provider) Features() provider.Features {
	return provider.Features{Volumes: p, Locator: p, ContextSwitcher: p, Rechecker: p}
}

// Close implements provider.Provider. It does nothing, because the connections end with the process.
func (*Provider) Close() error { return nil }

// clusterFor validates id, and returns the cluster.
func (p *Provider) clusterFor(id provider.ID) (*cluster, error) {
	if err := id.Validate(); err != nil {
		return nil, err
	}
	return p.cluster()
}

// podName names a sandbox's pod and its NetworkPolicy. The name depends only on the id,
// so that Destroy can remove a pod even if the response to its creation never arrived.
func podName(id provider.ID) string { return "parallel-cc-" + string(id) }
