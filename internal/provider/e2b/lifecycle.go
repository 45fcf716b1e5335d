package e2b

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"parallel-cc/internal/provider"
)

// find returns the sandboxes of a session: one, unless a create was answered late.
func (p *Provider) find(ctx context.Context, id provider.ID) (*service, []listed, error) {
	if err := id.Validate(); err != nil {
		return nil, nil, err
	}
	s, err := p.service()
	if err != nil {
		return nil, nil, err
	}
	found, err := s.list(ctx, sessionKey, string(id))
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%w: %s", provider.ErrNotFound, id)
	}
	return s, found, err
}

func (p *Provider) recall(id provider.ID) (m *machine, known bool) {
	stored, known := p.known.Load(id)
	m, _ = stored.(*machine)
	return m, known
}

// reach connects to a sandbox that another process made, and so resumes one that is paused.
func (p *Provider) reach(ctx context.Context, id provider.ID) (*machine, error) {
	if m, _ := p.recall(id); m != nil {
		return m, nil
	}
	s, found, err := p.find(ctx, id)
	if err != nil {
		return nil, err
	}
	reached, err := s.either(ctx, "/sandboxes/"+url.PathEscape(found[0].SandboxID)+"/connect", encode(timeoutOf(leaseOf(found[0]))), func(*request) {})
	if err != nil {
		return nil, p.unlessGone(ctx, id, err)
	}
	m := s.machineOf(found[0], reached)
	p.known.Store(id, m)
	return m, nil
}

// unlessGone prefers the service's word that a sandbox is gone to whatever its proxy made of that.
func (p *Provider) unlessGone(ctx context.Context, id provider.ID, err error) error {
	if _, now := p.Inspect(ctx, id); errors.Is(now, provider.ErrNotFound) {
		return now
	}
	return err
}

// Inspect implements provider.Provider.
func (p *Provider) Inspect(ctx context.Context, id provider.ID) (provider.Instance, error) {
	if m, _ := p.recall(id); m != nil { // a list may lag behind
		var found listed
		content, _, err := m.do(ctx, m.request(http.MethodGet, "/sandboxes/"+url.PathEscape(m.handle), nil))
		if hasStatus(err, http.StatusNotFound) {
			return provider.Instance{}, fmt.Errorf("%w: %s", provider.ErrNotFound, id)
		}
		if err == nil && json.Unmarshal(content, &found) != nil {
			err = errGarbled
		}
		return found.instance(), err
	}
	_, found, err := p.find(ctx, id)
	if err != nil {
		return provider.Instance{}, err
	}
	return found[0].instance(), nil
}

// List implements provider.Provider.
func (p *Provider) List(ctx context.Context, owner string) (instances []provider.Instance, err error) {
	s, err := p.service()
	if err != nil {
		return nil, err
	}
	found, err := s.list(ctx, ownerKey, owner)
	for _, one := range found {
		instances = append(instances, one.instance())
	}
	return instances, err
}

func (p *Provider) reopen(ctx context.Context, id provider.ID) (provider.Instance, error) {
	instance, err := p.Inspect(ctx, id)
	if errors.Is(err, provider.ErrNotFound) {
		err = fmt.Errorf("%w: E2B no longer has the sandbox, which was deleted, or has outlasted its lease or your plan's limit", provider.ErrFilesGone)
	}
	return instance, err
}

// RemoveKeepVolumes implements provider.VolumeProvider. The files are the sandbox's, and so last only as long as its lease.
func (p *Provider) RemoveKeepVolumes(ctx context.Context, id provider.ID) error {
	m, err := p.reach(ctx, id)
	if errors.Is(err, provider.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if _, err := m.run(ctx, m.user, provider.GuestPath, "order", socketName, "vacate"); err != nil {
		p.options.Log.Debugf("the sandbox's processes end with their tunnels: %v", err)
	}
	return context.Cause(ctx)
}

// PruneCaches implements provider.VolumeProvider. A sandbox's caches go with it.
func (*Provider) PruneCaches(context.Context, string) ([]string, error) { return nil, nil }

// Destroy implements provider.Provider.
func (p *Provider) Destroy(ctx context.Context, id provider.ID) error {
	if err := id.Validate(); err != nil {
		return err
	}
	m, known := p.recall(id)
	if p.known.Delete(id); m != nil {
		return m.delete(ctx, m.handle)
	}
	if known {
		return nil
	}
	s, found, err := p.find(ctx, id)
	if errors.Is(err, provider.ErrNotFound) {
		return nil
	}
	for _, one := range found {
		err = errors.Join(err, s.delete(ctx, one.SandboxID))
	}
	return err
}
