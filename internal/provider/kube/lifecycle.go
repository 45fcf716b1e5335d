package kube

import (
	"context"
	"fmt"
	"net/url"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// Inspect implements provider.Provider.
func (p *Provider) Inspect(ctx context.Context, id provider.ID) (provider.Instance, error) {
	c, err := p.clusterFor(id)
	if err != nil {
		return provider.Instance{}, err
	}
	found, err := c.getPod(ctx, podName(id))
	if err != nil {
		return provider.Instance{}, err
	}
	if found == nil {
		return provider.Instance{}, fmt.Errorf("%w: %s", provider.ErrNotFound, id)
	}
	return found.instance(id), nil
}

// List implements provider.Provider.
func (p *Provider) List(ctx context.Context, owner string) ([]provider.Instance, error) {
	c, err := p.cluster()
	if err != nil {
		return nil, err
	}
	pods, err := list[*pod](ctx, c, c.podsPath(), url.Values{"labelSelector": {ownerLabel + "=" + owner}})
	var instances []provider.Instance
	for _, found := range pods {
		id := provider.ID(found.Metadata.Labels[sessionLabel])
		if id.Validate() == nil && found.Metadata.Name == podName(id) {
			instances = append(instances, found.instance(id))
		}
	}
	return instances, err
}

// RemoveKeepVolumes implements provider.VolumeProvider. The files are part of the pod,
// so it ends only the processes, and the files last only for the grace period.
func (p *Provider) RemoveKeepVolumes(ctx context.Context, id provider.ID) error {
	c, err := p.clusterFor(id)
	if err != nil {
		return err
	}
	p.progress.remove(id)
	found, err := c.getPod(ctx, podName(id))
	if err != nil || found == nil {
		return err
	}
	if found.hasEnded() {
		return p.Destroy(ctx, id)
	}
	if found.isRunning() {
		if _, err := c.run(ctx, podName(id), remote.EndProcessesCommand()...); err != nil {
			p.options.Log.Debugf("cannot stop the pod's processes; they end on disconnection: %v", err)
		}
	}
	return context.Cause(ctx)
}

// PruneCaches implements provider.VolumeProvider. There are none to prune, because caches go with their pod.
func (*Provider) PruneCaches(context.Context, string) ([]string, error) { return nil, nil }

// Destroy implements provider.Provider.
func (p *Provider) Destroy(ctx context.Context, id provider.ID) error {
	if err := id.Validate(); err != nil {
		return err
	}
	if p.progress.remove(id) == stageNoPod {
		return nil
	}
	c, err := p.cluster()
	if err != nil {
		return err
	}
	if err := c.destroyPod(ctx, podName(id)); err != nil {
		return fmt.Errorf("delete the pod: %w", err)
	}
	return nil
}

// destroyPod deletes a pod, and returns once its processes have ended.
func (c *cluster) destroyPod(ctx context.Context, name string) error {
	// With no grace period at all, the cluster would forget the pod, and so delete its policy, while it still ran.
	latest, err := c.deletePod(ctx, name, 1)
	if err != nil || latest == nil {
		return err
	}
	if latest.isRunning() {
		// The guest ignores SIGTERM, and the node would wait two seconds before it killed the container.
		exitCtx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() { _, _ = c.run(exitCtx, name, remote.ExitCommand()...) }()
	}
	err = c.watchPod(ctx, name, func(current *pod) bool {
		latest = current
		return current.hasEnded()
	})
	if err != nil || latest == nil {
		return err
	}
	// Otherwise the pod would remain until the node had removed its volumes.
	_, err = c.deletePod(ctx, name, 0)
	return err
}
