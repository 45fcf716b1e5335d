package docker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/provider"
)

// volumeRemovalWait is how long Destroy waits for the engine to delete a sandbox's volumes.
const volumeRemovalWait = 3 * time.Second

// Inspect implements provider.Provider.
func (p *Provider) Inspect(ctx context.Context, id provider.ID) (provider.Instance, error) {
	e, err := p.connector.connectFor(ctx, id)
	if err != nil {
		return provider.Instance{}, err
	}
	found, err := e.containers.inspect(ctx, id)
	if err != nil {
		return provider.Instance{}, err
	}
	return provider.Instance{ID: id, Handle: found.ID, State: stateOf(found.State.Status)}, nil
}

// List implements provider.Provider. A sandbox that has volumes but no container is listed as stopped.
// If only the volumes cannot be listed, List returns the containers together with the error.
func (p *Provider) List(ctx context.Context, owner string) ([]provider.Instance, error) {
	e, err := p.connector.connect(ctx)
	if err != nil {
		return nil, err
	}
	instances, err := e.containers.list(ctx, labelFilter(e.labels.ownerKey(), owner))
	if err != nil {
		return nil, err
	}
	volumes, err := e.volumes.list(ctx, owner)
	if err != nil {
		return instances, err
	}
	for _, v := range volumes {
		id := provider.ID(v.Labels[e.labels.sessionKey()])
		if id.Validate() != nil || !strings.HasPrefix(v.Name, containerName(id)) {
			continue
		}
		if slices.ContainsFunc(instances, func(listed provider.Instance) bool { return listed.ID == id }) {
			continue
		}
		stopped := provider.Instance{ID: id, Handle: v.Name, State: provider.Stopped, VolumeOnly: true}
		instances = append(instances, stopped)
	}
	return instances, nil
}

// Destroy implements provider.Provider.
func (p *Provider) Destroy(ctx context.Context, id provider.ID) error {
	// The state is read first, because RemoveKeepVolumes forgets it.
	state := p.created.get(id)
	if err := p.RemoveKeepVolumes(ctx, id); err != nil {
		return err
	}
	if state != nil && !state.mayHaveVolumes() {
		return nil
	}
	e, err := p.connector.connect(ctx)
	if err != nil {
		return err
	}
	return removeSandboxVolumes(ctx, e.volumes, id)
}

// removeSandboxVolumes waits only briefly, because deleting very many files can take longer than copying them did.
// The engine continues a removal after the client has gone. List reports any volume that stays to the next cleanup.
func removeSandboxVolumes(ctx context.Context, volumes volumeService, id provider.ID) error {
	waitCtx, cancel := context.WithTimeout(ctx, volumeRemovalWait)
	defer cancel()
	var errs []error
	for _, name := range []string{homeVolume(id), tmpVolume(id), workspaceVolume(id)} {
		errs = append(errs, volumes.remove(waitCtx, name))
	}
	if waitCtx.Err() != nil && ctx.Err() == nil {
		return nil
	}
	return errors.Join(errs...)
}

// RemoveKeepVolumes implements provider.VolumeProvider.
func (p *Provider) RemoveKeepVolumes(ctx context.Context, id provider.ID) error {
	if err := id.Validate(); err != nil {
		return err
	}
	if state := p.created.get(id); state != nil {
		defer p.created.remove(id)
		if gone := disconnect(ctx, state); gone {
			return nil
		}
	}
	e, err := p.connector.connect(ctx)
	if err != nil {
		return err
	}
	if err := e.containers.remove(ctx, containerName(id)); err != nil {
		return fmt.Errorf("remove the container: %w", err)
	}
	return nil
}

// Release implements provider.Releaser.
func (p *Provider) Release(id provider.ID) bool {
	state := p.created.get(id)
	if state == nil || !state.mayOutliveRun {
		return false
	}
	attached := state.attachment.Load()
	if attached == nil || !attached.kill() {
		return false
	}
	p.created.remove(id)
	return true
}

// disconnect closes this process's connections to a sandbox, and reports whether the sandbox then certainly has no
// container to remove. That is so if none was ever requested, or if the container has removed itself.
func disconnect(ctx context.Context, state *sandboxState) (gone bool) {
	if state.listener != nil {
		_ = state.listener.Close()
	}
	if !state.requested.Load() {
		return true
	}
	attached := state.attachment.Load()
	return attached != nil && attached.closeAndWait(ctx)
}

// PruneCaches implements provider.VolumeProvider.
func (p *Provider) PruneCaches(ctx context.Context, owner string) ([]string, error) {
	e, err := p.connector.connect(ctx)
	if err != nil {
		return nil, err
	}
	volumes, err := e.volumes.list(ctx, owner)
	if err != nil {
		return nil, err
	}
	var removed []string
	for _, v := range volumes {
		if !isSharedVolume(v.Name) {
			continue
		}
		// The removal fails for a volume that is in use, which is meant to stay.
		if err := e.volumes.remove(ctx, v.Name); err == nil {
			removed = append(removed, v.Name)
		}
	}
	return removed, nil
}
