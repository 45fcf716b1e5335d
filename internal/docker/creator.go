package docker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/provider"
)

const (
	// createGracePeriod is how long a create request may continue after its context has been canceled.
	createGracePeriod = 3 * time.Second
	// adoptTimeout bounds the search for the container of a create request whose response was lost.
	adoptTimeout  = 10 * time.Second
	adoptInterval = 100 * time.Millisecond
)

// containerCreator creates the containers of one sandbox: its real container, and before that any temporary ones.
// All of them have the sandbox's name and labels, so whatever cleans up the sandbox also removes a temporary one.
type containerCreator struct {
	engine *engine
	spec   provider.Spec
	state  *sandboxState
	// imageID is the image of the temporary containers. What they show is cached under that id.
	imageID string
}

// create creates a container, and returns its id.
func (c containerCreator) create(
	ctx context.Context, config *container.Config, host *container.HostConfig,
) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	// The engine finishes a create request even if the client has gone, perhaps after the cleanup has looked for the
	// container. So an interrupted request waits a little longer for its response.
	requestCtx, cancel := withGracePeriod(ctx, createGracePeriod)
	defer cancel()

	c.state.requested.Store(true)
	api := c.engine.api
	attempts := 0
	var created container.CreateResponse
	// Even a container with no named volume needs the lock on volumes, if its image declares a volume.
	err := api.callNeedingVolumes(requestCtx, func(ctx context.Context) (err error) {
		attempts++
		created, err = api.sdk.ContainerCreate(ctx, config, host, nil, nil, containerName(c.spec.ID))
		return err
	})
	for _, warning := range created.Warnings {
		api.log.Debugf("warning from the container engine: %s", warning)
	}
	// If a retry finds the name in use, an earlier attempt succeeded. Podman reports that as an internal error.
	nameInUse := attempts > 1 && (cerrdefs.IsConflict(err) || cerrdefs.IsInternal(err))
	if nameInUse || errors.Is(err, errTimeout) {
		if id, found := c.adopt(ctx); found {
			return id, nil
		}
	}
	return created.ID, cmp.Or(context.Cause(ctx), err)
}

// withGracePeriod returns a context that is canceled a grace period after parent is.
func withGracePeriod(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}

// adopt polls for the container of a create request whose response was lost, and returns the container's id.
func (c containerCreator) adopt(ctx context.Context) (id string, found bool) {
	ctx, cancel := context.WithTimeout(ctx, min(c.engine.api.timeout, adoptTimeout))
	defer cancel()
	filter := labelFilter(c.engine.labels.sessionKey(), string(c.spec.ID))
	find := func() (string, error) {
		instances, err := c.engine.containers.list(ctx, filter)
		if len(instances) == 0 {
			return "", cmp.Or(err, provider.ErrNotFound)
		}
		return instances[0].Handle, nil
	}
	id, err := backoff.Retry(ctx, find, backoff.WithBackOff(backoff.NewConstantBackOff(adoptInterval)))
	if err != nil {
		return "", false
	}
	c.engine.api.log.Debugf("the create request got no response, but the container exists; using it")
	return id, true
}

// withTemporary creates a container from the sandbox's image, calls use with its name, and removes it.
// The container is never started, so no untrusted code has run in it, and the engine's copy requests are safe to use.
func (c containerCreator) withTemporary(
	ctx context.Context, host container.HostConfig, use func(name string) error,
) error {
	spec := c.spec
	spec.Keep = false
	config := container.Config{
		Image:           c.imageID,
		Entrypoint:      []string{provider.GuestPath},
		NetworkDisabled: true,
		Labels:          c.engine.labels.forSandbox(spec),
	}
	host.NetworkMode = provider.NetworkNone
	if _, err := c.create(ctx, &config, &host); err != nil {
		return err
	}
	name := containerName(spec.ID)
	useErr := use(name)
	removeErr := c.engine.containers.remove(ctx, name)
	return errors.Join(useErr, removeErr)
}
