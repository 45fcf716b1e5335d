package docker

import (
	"context"
	"fmt"

	"parallel-cc/internal/provider"
)

// Create implements provider.Provider. It creates the container, which the first Dial starts.
func (p *Provider) Create(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	// The state is added first, so that after an early failure Destroy knows that the engine holds nothing.
	state := p.created.add(spec)
	if err := labelPrefix(p.options.LabelPrefix).checkUserLabels(spec.Labels); err != nil {
		return provider.Instance{}, err
	}
	if err := p.prefetcher.wait(); err != nil {
		return provider.Instance{}, err
	}
	e, err := p.connector.connectFor(ctx, spec.ID)
	if err != nil {
		return provider.Instance{}, err
	}
	if spec.Container != "" {
		return attachExisting(ctx, e, p.options.Guests, spec, state)
	}

	creator := containerCreator{engine: e, spec: spec, state: state}
	planner := planner{
		engine:  e,
		spec:    spec,
		state:   state,
		creator: creator,
		guests:  p.options.Guests,
		cache:   cacheDir(p.options.Dir),
	}
	plan, err := planner.plan(ctx)
	if err != nil {
		return provider.Instance{}, err
	}
	handle, err := creator.create(ctx, plan.config(), plan.hostConfig())
	if isMountRefusal(err) {
		return provider.Instance{}, mountRefusalError(err)
	}
	if err != nil {
		return provider.Instance{}, fmt.Errorf("create the container: %w", err)
	}
	return provider.Instance{ID: spec.ID, Handle: handle, State: provider.Created, Applied: plan.applied()}, nil
}
