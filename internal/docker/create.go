package docker

import (
	"context"
	"errors"
	"fmt"
	"os"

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
	c := &creation{planner: planner, assumptionsFile: planner.cache.assumptions(e.api.endpoint.address, spec.Image)}
	return c.run(ctx)
}

// creation is one call of Create for a new container.
type creation struct {
	planner
	assumptionsFile string
	// settings is the last result of planSettings, or nil. It is reused so that its warnings are not repeated.
	settings *containerPlan
}

func (c *creation) run(ctx context.Context) (provider.Instance, error) {
	assumed, isKnown := readAssumptions(c.assumptionsFile)
	// A wrong assumption is undone by removing the sandbox's volumes, which must therefore be new.
	if !isKnown || c.spec.Pull == provider.PullAlways || c.spec.ReuseVolume {
		return c.askAndCreate(ctx)
	}
	instance, createErr := c.create(ctx, assumed.Engine, assumed.image())
	wasRight, err := c.check(ctx, assumed, createErr)
	if err != nil {
		return provider.Instance{}, err
	}
	if wasRight {
		return instance, createErr
	}
	c.engine.api.log.Debugf("the container engine or the image has changed since the last run")
	_ = os.Remove(c.assumptionsFile) // Another run may have removed it.
	if err := c.undo(ctx); err != nil {
		return provider.Instance{}, err
	}
	return c.askAndCreate(ctx)
}

func (c *creation) askAndCreate(ctx context.Context) (provider.Instance, error) {
	info, err := c.engine.info(ctx)
	if err != nil {
		return provider.Instance{}, err
	}
	// Settings are checked first, so that a mistake is reported before a slow pull or build.
	if err := c.ensureSettings(ctx, info); err != nil {
		return provider.Instance{}, err
	}
	image, err := c.engine.images.ensure(ctx, c.spec.Image, c.spec.Pull)
	if err != nil {
		return provider.Instance{}, err
	}
	newAssumptions(info, image).write(c.assumptionsFile)
	return c.create(ctx, info, image)
}

func (c *creation) ensureSettings(ctx context.Context, info engineInfo) error {
	if c.settings != nil && c.settings.engine.equal(info) {
		return nil
	}
	settings, err := c.planSettings(ctx, info)
	if err != nil {
		return err
	}
	c.settings = &settings
	return nil
}

func (c *creation) create(ctx context.Context, info engineInfo, image imageInfo) (provider.Instance, error) {
	if err := c.ensureSettings(ctx, info); err != nil {
		return provider.Instance{}, err
	}
	c.creator.imageID = image.id
	c.state.mayOutliveRun = mayOutliveRun(c.spec, image)
	plan, err := c.plan(ctx, *c.settings, image)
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

// check reports whether the assumptions were right. createErr is the result of creating a container from them.
func (c *creation) check(ctx context.Context, assumed assumptions, createErr error) (bool, error) {
	if errors.Is(createErr, errTimeout) {
		return false, createErr // The engine would not answer these questions either.
	}
	info, err := c.engine.info(ctx)
	if err != nil || !info.equal(assumed.Engine) {
		return false, err
	}
	if createErr == nil { // Describing a container takes almost no time.
		created, err := c.engine.containers.inspect(ctx, c.spec.ID)
		if err != nil {
			return false, err
		}
		if created.Image == assumed.ImageID {
			return true, nil
		}
	}
	// An engine may write the id in another way for a container, so only the image can prove the assumption wrong.
	current, present, err := c.engine.images.find(ctx, c.spec.Image)
	return present && current.id == assumed.ImageID, err
}

// undo removes whatever create has made.
func (c *creation) undo(ctx context.Context) error {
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
