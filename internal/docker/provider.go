package docker

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/provider"
)

// Options configures the provider.
type Options struct {
	Machine Machine
	// Dir belongs to this provider alone, and is for files that can be made again.
	Dir    string
	Guests binary.Store
	// LabelPrefix starts the keys of the labels that mark this program's containers, volumes and network.
	LabelPrefix string
	// NetworkName names the network that is created for provider.NetworkBridge.
	NetworkName string
	// BuildContext holds the Dockerfile of the default image.
	BuildContext fs.FS
	// BaseImage, if set, replaces the base image in that Dockerfile.
	BaseImage string
	// NeedsEngine, if set, reports whether the user has configured an image that only a container engine should run.
	NeedsEngine func() bool
	Log         provider.Log
	// RequestTimeout bounds a request that has no progress to show. Zero means one minute.
	RequestTimeout time.Duration
}

// Provider implements provider.Provider. It connects to the engine on first use.
type Provider struct {
	options    Options
	connector  *connector
	prefetcher *prefetcher
	created    sandboxTable
}

// New returns a provider. It opens no connection.
func New(options Options) *Provider {
	options.RequestTimeout = cmp.Or(options.RequestTimeout, time.Minute)
	connector := &connector{options: options}
	return &Provider{options: options, connector: connector, prefetcher: &prefetcher{connector: connector}}
}

// Name implements provider.Provider.
func (*Provider) Name() string { return Name }

// Capabilities implements provider.Provider.
func (*Provider) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		Images:             true,
		BindMounts:         true,
		ResourceLimits:     true,
		NetworkIsolation:   true,
		ExistingContainers: true,
		SlowStart:          true,
	}
}

// Features implements provider.Provider.
func (p *Provider) Features() provider.Features {
	return provider.Features{
		Detector:     p,
		Locator:      p,
		Volumes:      p,
		Releaser:     p,
		Prefetcher:   p.prefetcher,
		Pool:         pooler{p.connector},
		ImageBuilder: imageBuilder{p.connector},
		Resizer:      resizer{p.connector},
		Meter:        meter{p.connector},
		Hibernator:   hibernator{p.connector},
		Images:       imageStore{p.connector},
		Networks:     networkInspector{p.connector},
		ImageLister:  imageLister{p.connector},
	}
}

// Suits implements provider.Detector. An engine that is stopped or misconfigured also counts,
// so that the user is told about the problem instead of getting another provider.
func (p *Provider) Suits() bool {
	endpoints, err := findEndpoints(p.options.Machine, p.options.Log)
	if err != nil || p.options.Machine.Getenv("DOCKER_CONTEXT") != "" {
		return true
	}
	hasEngine := slices.ContainsFunc(endpoints, func(at endpoint) bool {
		return at.isConfigured() || fsutil.Exists(at.address)
	})
	return hasEngine || (p.options.NeedsEngine != nil && p.options.NeedsEngine())
}

// Location implements provider.Locator.
func (p *Provider) Location(ctx context.Context) string {
	e, err := p.connector.connect(ctx)
	if err != nil {
		return ""
	}
	return e.api.endpoint.address
}

// Close implements provider.Provider.
func (p *Provider) Close() error { return p.connector.close() }
