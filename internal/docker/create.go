package docker

import (
	"cmp"
	"context"
	"errors"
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

	planner := planner{
		engine:  e,
		spec:    spec,
		state:   state,
		creator: containerCreator{engine: e, spec: spec, state: state},
		guests:  p.options.Guests,
		cache:   cacheDir(p.options.Dir),
	}
	// Settings are checked first, so that a mistake is reported before a slow pull or build.
	settings, err := planner.planSettings(ctx)
	if err != nil {
		return provider.Instance{}, err
	}
	return creation{planner: planner, settings: settings}.run(ctx)
}

// creation is one call of Create, from the point at which it needs the image.
type creation struct {
	planner
	// settings is the part of the plan that does not depend on the image.
	settings containerPlan
}

func (c creation) run(ctx context.Context) (provider.Instance, error) {
	images := c.engine.images
	assumed, isKnown := images.recall(c.spec.Image)
	// A wrong assumption is undone by removing the sandbox's volumes, which must therefore be new.
	if isKnown && c.spec.Pull != provider.PullAlways && !c.spec.ReuseVolume {
		instance, err := c.createWith(ctx, assumed)
		isRight, checkErr := c.wasRightToAssume(ctx, assumed, err)
		if isRight || checkErr != nil {
			return instance, cmp.Or(err, checkErr)
		}
		c.engine.api.log.Debugf("the image %s has changed since it was last used", c.spec.Image)
		images.forget(c.spec.Image)
		if err := c.undo(ctx); err != nil {
			return provider.Instance{}, err
		}
	}
	image, err := images.ensure(ctx, c.spec.Image, c.spec.Pull)
	if err != nil {
		return provider.Instance{}, err
	}
	images.remember(c.spec.Image, image)
	return c.createWith(ctx, image)
}

func (c creation) createWith(ctx context.Context, image imageInfo) (provider.Instance, error) {
	c.creator.imageID = image.id
	plan, err := c.plan(ctx, c.settings, image)
	if err != nil {
		return provider.Instance{}, err
	}
	handle, err := c.creator.create(ctx, plan.config(), plan.hostConfig())
	if isMountRefusal(err) {
		return provider.Instance{}, mountRefusalError(err)
	}
	if err != nil {
		return provider.Instance{}, fmt.Errorf("create the container: %w", err)
	}
	return provider.Instance{ID: c.spec.ID, Handle: handle, State: provider.Created, Applied: plan.applied()}, nil
}

// wasRightToAssume reports whether the image's name refers to the assumed image. createErr is the result of createWith.
func (c creation) wasRightToAssume(ctx context.Context, assumed imageInfo, createErr error) (bool, error) {
	if errors.Is(createErr, errTimeout) {
		return false, createErr // The engine would not answer this question either.
	}
	if createErr == nil {
		created, err := c.engine.containers.inspect(ctx, c.spec.ID)
		if err != nil {
			return false, err
		}
		if created.Image == assumed.id {
			return true, nil
		}
	}
	// An engine may write an id in another way for a container, so only the image itself can prove the assumption wrong.
	current, present, err := c.engine.images.find(ctx, c.spec.Image)
	return present && current.id == assumed.id, err
}

// undo removes whatever createWith has made.
func (c creation) undo(ctx context.Context) error {
	if c.state.listener != nil {
		_ = c.state.listener.Close()
		c.state.listener = nil
	}
	if err := c.engine.containers.remove(ctx, containerName(c.spec.ID)); err != nil {
		return fmt.Errorf("remove the container: %w", err)
	}
	if !c.state.mayHaveVolumes() {
		return nil
	}
	return removeSandboxVolumes(ctx, c.engine.volumes, c.spec.ID)
}
