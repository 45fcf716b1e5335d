package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"parallel-cc/internal/provider"
)

// Inspect implements provider.Provider.
func (p *Provider) Inspect(ctx context.Context, id provider.ID) (provider.Instance, error) {
	c, err := p.reach(id)
	if err != nil {
		return provider.Instance{}, err
	}
	found, err := c.pod(ctx, podName(id))
	if err != nil {
		return provider.Instance{}, err
	}
	if found == nil {
		return provider.Instance{}, fmt.Errorf("%w: %s", provider.ErrNotFound, id)
	}
	return found.instance(id), nil
}

// List implements provider.Provider.
func (p *Provider) List(ctx context.Context, owner string) (instances []provider.Instance, err error) {
	c, err := p.cluster()
	if err != nil {
		return nil, err
	}
	pods, err := list[*pod](ctx, c, c.pods(), url.Values{"labelSelector": {ownerLabel + "=" + owner}})
	for _, found := range pods {
		if id := provider.ID(found.Metadata.Labels[sessionLabel]); id.Validate() == nil && found.Metadata.Name == podName(id) {
			instances = append(instances, found.instance(id))
		}
	}
	return instances, err
}

// RemoveKeepVolumes implements provider.VolumeProvider. The files are the pod's, and so last only for its grace period.
func (p *Provider) RemoveKeepVolumes(ctx context.Context, id provider.ID) error {
	c, err := p.reach(id)
	if err != nil {
		return err
	}
	p.advance(id, foreign)
	found, err := c.pod(ctx, podName(id))
	switch {
	case err != nil || found == nil:
		return err
	case found.isOver():
		return p.Destroy(ctx, id)
	case found.isRunning():
		if _, err := c.runGuest(ctx, podName(id), "order", socketName, "vacate"); err != nil {
			p.options.Log.Debugf("the pod's processes end with their tunnels: %v", err)
		}
	}
	return context.Cause(ctx)
}

// PruneCaches implements provider.VolumeProvider. A pod's caches go with it.
func (*Provider) PruneCaches(context.Context, string) ([]string, error) { return nil, nil }

// Destroy implements provider.Provider.
func (p *Provider) Destroy(ctx context.Context, id provider.ID) error {
	if err := id.Validate(); err != nil {
		return err
	}
	if p.advance(id, foreign) == planned {
		return nil
	}
	c, err := p.cluster()
	if err != nil {
		return err
	}
	// Not yet with no grace at all: the pod would be forgotten, and lose its policy, while it still ran.
	latest, err := c.delete(ctx, podName(id), 1)
	if err == nil && latest.isRunning() {
		hurrying, stop := context.WithCancel(ctx)
		defer stop()
		go func() { _, _ = c.runGuest(hurrying, podName(id), "order", socketName, "exit") }() // it discards TERM, and the node would wait two seconds
	}
	if err == nil && latest != nil {
		err = c.follow(ctx, podName(id), func(now *pod) bool {
			latest = now
			return now.isOver()
		})
	}
	if err == nil && latest != nil { // the node would first remove its volumes
		_, err = c.delete(ctx, podName(id), 0)
	}
	if err != nil {
		return fmt.Errorf("delete the pod: %w", err)
	}
	return nil
}

// delete returns the pod as it then stands, and nil if there was none.
func (c *cluster) delete(ctx context.Context, name string, graceSeconds int) (*pod, error) {
	deleted, err := exchange[*pod](ctx, c, http.MethodDelete, c.pods()+"/"+name, fmt.Appendf(nil, `{"gracePeriodSeconds":%d}`, graceSeconds))
	if hasCode(err, http.StatusNotFound) {
		return nil, nil
	}
	return deleted, err
}
