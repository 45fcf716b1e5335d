package e2b

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// Inspect implements provider.Provider.
func (p *Provider) Inspect(ctx context.Context, id provider.ID) (provider.Instance, error) {
	box := p.known.get(id)
	if box == nil {
		_, found, err := p.find(ctx, id)
		if err != nil {
			return provider.Instance{}, err
		}
		return found[0].instance(), nil
	}
	// A known sandbox is asked for by its handle, because E2B's list may lag behind.
	info, err := box.api.get(ctx, box.handle)
	if hasStatus(err, http.StatusNotFound) {
		return provider.Instance{}, fmt.Errorf("%w: %s", provider.ErrNotFound, id)
	}
	if err != nil {
		return provider.Instance{}, err
	}
	return info.instance(), nil
}

// List implements provider.Provider.
func (p *Provider) List(ctx context.Context, owner string) ([]provider.Instance, error) {
	api, err := p.api()
	if err != nil {
		return nil, err
	}
	found, err := api.list(ctx, ownerKey, owner)
	if err != nil {
		return nil, err
	}
	var instances []provider.Instance
	for _, info := range found {
		instances = append(instances, info.instance())
	}
	return instances, nil
}

// RemoveKeepVolumes implements provider.VolumeProvider. The files are part of the sandbox,
// so it ends only the processes, and the files last only as long as the lease.
func (p *Provider) RemoveKeepVolumes(ctx context.Context, id provider.ID) error {
	box, err := p.connect(ctx, id)
	if errors.Is(err, provider.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if _, err := box.daemon.run(ctx, box.user, remote.EndProcessesCommand()...); err != nil {
		p.options.Log.Debugf("cannot stop the sandbox's processes; they end on disconnection: %v", err)
	}
	return context.Cause(ctx)
}

// PruneCaches implements provider.VolumeProvider. There are none to prune, because caches go with their sandbox.
func (*Provider) PruneCaches(context.Context, string) ([]string, error) { return nil, nil }

// Destroy implements provider.Provider.
func (p *Provider) Destroy(ctx context.Context, id provider.ID) error {
	box, neverCreated := p.known.remove(id)
	if neverCreated {
		return nil
	}
	if box != nil {
		return box.api.delete(ctx, box.handle)
	}
	api, found, err := p.find(ctx, id)
	if errors.Is(err, provider.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	var errs []error
	for _, info := range found {
		errs = append(errs, api.delete(ctx, info.SandboxID))
	}
	return errors.Join(errs...)
}

// find validates id, and returns the sandboxes that have it, or provider.ErrNotFound.
// There is more than one only if E2B completed a create after we had given up on it.
func (p *Provider) find(ctx context.Context, id provider.ID) (*apiClient, []sandboxInfo, error) {
	if err := id.Validate(); err != nil {
		return nil, nil, err
	}
	api, err := p.api()
	if err != nil {
		return nil, nil, err
	}
	found, err := api.list(ctx, sessionKey, string(id))
	if err != nil {
		return nil, nil, err
	}
	if len(found) == 0 {
		return nil, nil, fmt.Errorf("%w: %s", provider.ErrNotFound, id)
	}
	return api, found, nil
}

// connect returns a known sandbox, or connects to one that another process created.
// Connecting resumes a sandbox that is paused.
func (p *Provider) connect(ctx context.Context, id provider.ID) (*sandbox, error) {
	if box := p.known.get(id); box != nil {
		return box, nil
	}
	api, found, err := p.find(ctx, id)
	if err != nil {
		return nil, err
	}
	info := found[0]
	access, err := api.connect(ctx, info.SandboxID, leaseOf(info.Metadata).Duration)
	if err != nil {
		return nil, p.preferNotFound(ctx, id, err)
	}
	box := newSandbox(api, access, info.Metadata)
	p.known.add(id, box)
	return box, nil
}

// preferNotFound returns provider.ErrNotFound if the API says that the sandbox is gone, and otherwise err.
// E2B's proxy reports a missing sandbox less clearly than the API does.
func (p *Provider) preferNotFound(ctx context.Context, id provider.ID, err error) error {
	if _, inspectErr := p.Inspect(ctx, id); errors.Is(inspectErr, provider.ErrNotFound) {
		return inspectErr
	}
	return err
}
