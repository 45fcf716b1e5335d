//go:build linux && (amd64 || arm64)

package native

import (
	"path/filepath"
	"sync"
	"sync/atomic"

	"parallel-cc/internal/provider"
)

// Provider implements provider.Provider.
type Provider struct {
	options Options
	// privateEtc, unless it is nil, waits for the result of findPrivateEtc that Prefetch has started.
	privateEtc atomic.Pointer[func() []string]

	mu sync.Mutex
	// engine is nil until it is first needed.
	engine *engineImages
	// created holds the bubblewrap process of each sandbox that this process has created and not stopped.
	created map[provider.ID]*process
}

// New returns the provider.
func New(options Options) *Provider {
	return &Provider{options: options, created: map[provider.ID]*process{}}
}

// Features implements provider.Provider.
func (p *Provider) Features() provider.Features {
	return provider.Features{Detector: p, Prefetcher: p, Volumes: p, Hibernator: p, ImagePruner: p}
}

// Close implements provider.Provider. From then on, only their records keep the sandboxes' images from being pruned.
func (p *Provider) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, bwrap := range p.created {
		bwrap.release()
	}
	if p.engine == nil {
		return nil
	}
	return p.engine.Close()
}

// engineImages returns nil if the program knows no kind of engine.
func (p *Provider) engineImages() *engineImages {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.engine == nil {
		p.engine = newEngineImages(p.options.EngineImages)
	}
	return p.engine
}

// Suits implements provider.Detector.
func (p *Provider) Suits() bool { return p.findProgram("bwrap", nil) != "" }

// dirOf validates id, and returns the sandbox's directory.
func (p *Provider) dirOf(id provider.ID) (sandboxDir, error) {
	if err := id.Validate(); err != nil {
		return "", err
	}
	return sandboxDir(filepath.Join(p.options.Dir, string(id))), nil
}

func (p *Provider) addProcess(id provider.ID, bwrap *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.created[id] = bwrap
}

// processOf returns nil unless this process created the sandbox.
func (p *Provider) processOf(id provider.ID) *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.created[id]
}

// takeProcess is like processOf, but also forgets the process.
func (p *Provider) takeProcess(id provider.ID) *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	bwrap := p.created[id]
	delete(p.created, id)
	return bwrap
}

// handleOf returns the sandbox's provider.Instance.Handle, which also names its cgroups.
func handleOf(id provider.ID) string { return "parallel-cc-" + string(id) }
