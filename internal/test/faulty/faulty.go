// Package faulty wraps a real provider, and makes it fail at chosen points. It is for the faults that a test cannot
// cause otherwise, such as a tunnel that breaks in the middle of an upload.
package faulty

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"parallel-cc/internal/provider"
)

// ErrInjected is the error of a call that Fail has made fail.
var ErrInjected = errors.New("injected fault")

// Point is a moment in a sandbox's life at which a hook can run.
type Point string

// The points.
const (
	BeforeCreate Point = "before create"
	// AfterCreate leaves the sandbox behind if its hook fails, as a request that timed out would.
	AfterCreate Point = "after create"
	BeforeDial  Point = "before dial"
	// BeforeRemove covers both Destroy and RemoveKeepVolumes.
	BeforeRemove Point = "before remove"
)

// Hook runs at a Point. If it returns an error, the provider's call fails with that error.
type Hook func(context.Context) error

// Fail is the Hook that always fails.
func Fail(context.Context) error { return ErrInjected }

// Provider is a provider with hooks. It always has the Pool feature, so that warm sandboxes can be tested on any
// provider. It is safe for concurrent use.
type Provider struct {
	provider.Provider

	mu       sync.Mutex
	hooks    map[Point]Hook
	triggers map[string]func()
	streams  []io.Closer
}

// Wrap returns a provider that behaves like inner until it is given a hook.
func Wrap(inner provider.Provider) *Provider {
	return &Provider{Provider: inner, hooks: map[Point]Hook{}, triggers: map[string]func(){}}
}

// At runs a hook each time that a point is reached, from now on.
func (p *Provider) At(point Point, hook Hook) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hooks[point] = hook
}

// When calls action once, just before text passes through any tunnel in either direction.
func (p *Provider) When(text string, action func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.triggers[text] = action
}

// CutTunnels closes every stream that is open, as a lost connection would.
func (p *Provider) CutTunnels() {
	p.mu.Lock()
	streams := p.streams
	p.streams = nil
	p.mu.Unlock()
	for _, stream := range streams {
		_ = stream.Close()
	}
}

// Repair removes every hook and trigger.
func (p *Provider) Repair() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.hooks)
	clear(p.triggers)
}

func (p *Provider) reach(ctx context.Context, point Point) error {
	p.mu.Lock()
	hook := p.hooks[point]
	p.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook(ctx)
}

func (p *Provider) fireTriggers(data []byte) {
	var actions []func()
	p.mu.Lock()
	for text, action := range p.triggers {
		if bytes.Contains(data, []byte(text)) {
			actions = append(actions, action)
			delete(p.triggers, text)
		}
	}
	p.mu.Unlock()
	for _, action := range actions {
		action()
	}
}

// Features implements provider.Provider.
func (p *Provider) Features() provider.Features {
	features := p.Provider.Features()
	features.Pool = alwaysCurrent{}
	if features.Volumes != nil {
		features.Volumes = volumes{VolumeProvider: features.Volumes, owner: p}
	}
	return features
}

// Create implements provider.Provider.
func (p *Provider) Create(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	if err := p.reach(ctx, BeforeCreate); err != nil {
		return provider.Instance{}, err
	}
	instance, err := p.Provider.Create(ctx, spec)
	if err != nil {
		return provider.Instance{}, err
	}
	return instance, p.reach(ctx, AfterCreate)
}

// Dial implements provider.Provider.
func (p *Provider) Dial(ctx context.Context, id provider.ID) (io.ReadWriteCloser, error) {
	if err := p.reach(ctx, BeforeDial); err != nil {
		return nil, err
	}
	stream, err := p.Provider.Dial(ctx, id)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.streams = append(p.streams, stream)
	return watchedStream{ReadWriteCloser: stream, owner: p}, nil
}

// Destroy implements provider.Provider.
func (p *Provider) Destroy(ctx context.Context, id provider.ID) error {
	if err := p.reach(ctx, BeforeRemove); err != nil {
		return err
	}
	return p.Provider.Destroy(ctx, id)
}

type volumes struct {
	provider.VolumeProvider
	owner *Provider
}

func (v volumes) RemoveKeepVolumes(ctx context.Context, id provider.ID) error {
	if err := v.owner.reach(ctx, BeforeRemove); err != nil {
		return err
	}
	return v.VolumeProvider.RemoveKeepVolumes(ctx, id)
}

type watchedStream struct {
	io.ReadWriteCloser
	owner *Provider
}

func (s watchedStream) Read(p []byte) (int, error) {
	n, err := s.ReadWriteCloser.Read(p)
	s.owner.fireTriggers(p[:n])
	return n, err
}

func (s watchedStream) Write(p []byte) (int, error) {
	s.owner.fireTriggers(p)
	return s.ReadWriteCloser.Write(p)
}

type alwaysCurrent struct{}

func (alwaysCurrent) IsCurrent(context.Context, provider.Spec, provider.Applied) bool { return true }

func (alwaysCurrent) Variables() []string { return nil }
