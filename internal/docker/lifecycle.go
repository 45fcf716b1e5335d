package docker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"

	"parallel-cc/internal/provider"
)

// selfRemoval is how long a container gets to end with its stream before it is forced.
const selfRemoval = 2 * time.Second

// volumePatience is how long we watch the engine delete a workspace.
const volumePatience = 3 * time.Second

// Inspect implements provider.Provider.
func (p *Provider) Inspect(ctx context.Context, id provider.ID) (provider.Instance, error) {
	e, err := p.reach(ctx, id)
	if err != nil {
		return provider.Instance{}, err
	}
	found, err := e.inspect(ctx, id)
	if err != nil {
		return provider.Instance{}, err
	}
	return provider.Instance{ID: id, Handle: found.ID, State: stateOf(found.State.Status)}, nil
}

func (e *engine) inspect(ctx context.Context, id provider.ID) (container.InspectResponse, error) {
	found, err := ask(ctx, e, func(ctx context.Context) (container.InspectResponse, error) {
		return e.ContainerInspect(ctx, containerName(id))
	})
	switch {
	case cerrdefs.IsNotFound(err):
		err = fmt.Errorf("%w: %s", provider.ErrNotFound, id)
	case err == nil && (found.ContainerJSONBase == nil || found.State == nil || found.Config == nil):
		err = errors.New("the engine's description of the container is incomplete")
	}
	return found, err
}

func stateOf(status string) provider.State {
	switch status {
	case "created", "configured", "initialized":
		return provider.Created
	case "running", "restarting":
		return provider.Running
	case "paused":
		return provider.Paused
	}
	return provider.Stopped
}

// List implements provider.Provider.
func (p *Provider) List(ctx context.Context, owner string) ([]provider.Instance, error) {
	e, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	instances, err := p.list(ctx, e, withLabel(p.labels().owner(), owner))
	if err != nil {
		return nil, err
	}
	// A sandbox of which only the files remain is a stopped one.
	volumes, err := p.volumesOf(ctx, e, owner)
	for _, v := range volumes {
		id := provider.ID(v.Labels[p.labels().session()])
		if strings.HasPrefix(v.Name, containerName(id)) && id.Validate() == nil && !slices.ContainsFunc(instances, func(i provider.Instance) bool { return i.ID == id }) {
			instances = append(instances, provider.Instance{ID: id, Handle: v.Name, State: provider.Stopped, VolumeOnly: true})
		}
	}
	return instances, err
}

func (p *Provider) list(ctx context.Context, e *engine, filter filters.Args) ([]provider.Instance, error) {
	all, err := ask(ctx, e, func(ctx context.Context) ([]container.Summary, error) {
		return e.ContainerList(ctx, container.ListOptions{All: true, Filters: filter})
	})
	var instances []provider.Instance
	for _, c := range all {
		// The name too: an image committed from a sandbox passes its labels on.
		id := provider.ID(c.Labels[p.labels().session()])
		if id.Validate() == nil && len(c.Names) > 0 && c.Names[0] == "/"+containerName(id) {
			instances = append(instances, provider.Instance{ID: id, Handle: c.ID, State: stateOf(c.State)})
		}
	}
	return instances, err
}

// Destroy implements provider.Provider.
func (p *Provider) Destroy(ctx context.Context, id provider.ID) error {
	m := p.recall(id)
	if err := p.RemoveKeepVolumes(ctx, id); err != nil || (m != nil && ((!m.volume && !m.keep) || !m.requested.Load())) {
		return err
	}
	e, err := p.connect(ctx)
	if err != nil {
		return err
	}
	// Deleting very many files can take longer than copying them did. The engine
	// goes on without us, and if it fails, List shows the volume to the next sweep.
	patience, cancel := context.WithTimeout(ctx, volumePatience)
	defer cancel()
	for _, suffix := range []string{homeSuffix, tmpSuffix, ""} {
		err = errors.Join(err, e.removeVolume(patience, containerName(id)+suffix))
	}
	if patience.Err() == nil || ctx.Err() != nil {
		return err
	}
	return nil
}

// RemoveKeepVolumes implements provider.VolumeProvider.
func (p *Provider) RemoveKeepVolumes(ctx context.Context, id provider.ID) error {
	if err := id.Validate(); err != nil {
		return err
	}
	if m := p.recall(id); m != nil {
		defer p.remember(id, nil)
		if m.shortcut != nil {
			_ = m.shortcut.Close()
		}
		if a := m.attachment.Load(); !m.requested.Load() || (a != nil && a.letGo(ctx)) {
			return nil
		}
	}
	e, err := p.connect(ctx)
	if err != nil {
		return err
	}
	if err := e.remove(ctx, containerName(id)); err != nil {
		return fmt.Errorf("remove the container: %w", err)
	}
	return nil
}

// letGo reports whether the container removed itself. Forcing one that is
// already on its way out is slower, and some engines then sleep for seconds.
func (a *attachment) letGo(ctx context.Context) bool {
	defer a.cancel()
	_ = a.stream.Close()
	select {
	case <-a.gone:
	case <-time.After(selfRemoval):
	case <-ctx.Done():
	}
	return a.removed.Load()
}

func (e *engine) remove(ctx context.Context, name string) error {
	return e.call(ctx, func(ctx context.Context) error {
		err := e.ContainerRemove(ctx, name, container.RemoveOptions{Force: true, RemoveVolumes: true})
		switch {
		case cerrdefs.IsNotFound(err):
			return nil
		case cerrdefs.IsConflict(err): // the engine, or another of us, is at it
			return e.awaitRemoval(ctx, name)
		}
		return err
	})
}

func (e *engine) awaitRemoval(ctx context.Context, name string) error {
	return e.await(ctx, name, container.WaitConditionRemoved)
}

func (e *engine) await(ctx context.Context, name string, condition container.WaitCondition) error {
	results, failures := e.ContainerWait(ctx, name, condition)
	select {
	case result := <-results:
		if result.Error != nil && result.Error.Message != "" {
			return errors.New(result.Error.Message)
		}
		return nil
	case err := <-failures:
		if cerrdefs.IsNotFound(err) {
			return nil
		}
		return err
	}
}
