// Package docker is the back end for Docker Engine and for what speaks its
// API: Docker Desktop, Colima, rootless Docker and Podman. No other package
// imports the Docker SDK.
package docker

import (
	"cmp"
	"context"
	"io/fs"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/provider"
)

// Options configures the back end.
type Options struct {
	Machine Machine
	// Dir is ours alone, for files that can be made again.
	Dir    string
	Guests binary.Store
	// LabelPrefix starts the keys of our labels.
	LabelPrefix string
	// NetworkName is the network that stands for "bridge".
	NetworkName string
	// BuildContext holds the Dockerfile of the default image.
	BuildContext fs.FS
	// BaseImage, if set, replaces the base in that Dockerfile.
	BaseImage string
	// HasImage means that the user has configured one, and so wants an engine.
	HasImage bool
	Log      provider.Log
	// RequestTimeout bounds a request that has no progress to show. Zero is a minute.
	RequestTimeout time.Duration
}

// Provider implements provider.Provider. It connects on first use.
type Provider struct {
	options Options

	connecting sync.Mutex
	engine     *engine
	primed     atomic.Pointer[chan error]

	mu   sync.Mutex
	made map[provider.ID]*made
}

// made is what we remember of a sandbox that this process set out to create.
type made struct {
	keep, volume bool
	// host is set for a container that is not ours, and so is never removed.
	host *visited
	// shortcut is set, if at all, before Create returns.
	shortcut net.Listener
	// requested is set once the engine may hold something of it.
	requested  atomic.Bool
	dialled    atomic.Bool
	attachment atomic.Pointer[attachment]
}

// recall returns nil for a sandbox that another process created.
func (p *Provider) recall(id provider.ID) *made {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.made[id]
}

func (p *Provider) remember(id provider.ID, m *made) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.made[id] = m; m == nil {
		delete(p.made, id)
	}
}

// New returns the back end.
func New(options Options) *Provider {
	options.RequestTimeout = cmp.Or(options.RequestTimeout, time.Minute)
	return &Provider{options: options, made: map[provider.ID]*made{}}
}

// Name implements provider.Provider.
func (*Provider) Name() string { return Name }

// Capabilities implements provider.Provider.
func (*Provider) Capabilities() provider.Capabilities {
	return provider.Capabilities{Images: true, BindMounts: true, ResourceLimits: true, NetworkIsolation: true, ExistingContainers: true}
}

// Features implements provider.Provider.
func (p *Provider) Features() provider.Features {
	return provider.Features{
		Detector: p, Prefetcher: p, Pool: p, ImageBuilder: p, Volumes: p,
		Locator: p, Resizer: p, Meter: p, Hibernator: p, Images: p,
	}
}

// Suits implements provider.Detector. An engine that is there but stopped does, so that the user hears of that.
func (p *Provider) Suits() bool {
	if p.options.HasImage {
		return true
	}
	found, err := p.options.Machine.endpoints(p.options.Log)
	return err != nil || slices.ContainsFunc(found, func(e endpoint) bool {
		return e.variable != "" || e.context != "" || fsutil.Exists(e.address)
	}) || p.options.Machine.Getenv("DOCKER_CONTEXT") != ""
}

// Close implements provider.Provider.
func (p *Provider) Close() error {
	p.connecting.Lock()
	defer p.connecting.Unlock()
	if p.engine == nil {
		return nil
	}
	return p.engine.Close()
}

func (p *Provider) connect(ctx context.Context) (*engine, error) {
	p.connecting.Lock()
	defer p.connecting.Unlock()
	if p.engine == nil {
		e, err := connect(ctx, p.options)
		if err != nil {
			return nil, err
		}
		p.engine = e
	}
	return p.engine, nil
}

// Location implements provider.Locator.
func (p *Provider) Location(ctx context.Context) string {
	e, err := p.connect(ctx)
	if err != nil {
		return ""
	}
	return e.endpoint.address
}

// reach validates id and connects.
func (p *Provider) reach(ctx context.Context, id provider.ID) (*engine, error) {
	if err := id.Validate(); err != nil {
		return nil, err
	}
	return p.connect(ctx)
}

// containerName is known before the container exists, so that even a create
// whose answer never came can be undone.
func containerName(id provider.ID) string { return "parallel-cc-" + string(id) }

func (p *Provider) lockFile(name string) string { return filepath.Join(p.options.Dir, name+".lock") }
