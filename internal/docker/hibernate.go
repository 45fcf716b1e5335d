package docker

import (
	"context"
	"errors"
	"fmt"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/checkpoint"
	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const (
	checkpointName = "hibernated"
	// checkpointTimeout allows time to write a sandbox's memory to disk, or to read it back.
	checkpointTimeout = 10 * time.Minute
)

// hibernator implements provider.Hibernator.
type hibernator struct{ connector *connector }

// Hibernate pauses, checkpoints or stops a sandbox's container.
func (h hibernator) Hibernate(
	ctx context.Context, id provider.ID, method provider.HibernateMethod, stopTimeout time.Duration,
) error {
	e, err := h.connector.connectFor(ctx, id)
	if err != nil {
		return err
	}
	switch method {
	case provider.Pause:
		return pauseContainer(ctx, e.api, containerName(id))
	case provider.Checkpoint:
		return checkpointContainer(ctx, e, containerName(id))
	default:
		return stopContainer(ctx, e, id, stopTimeout)
	}
}

// Resume unpauses, restores or starts a sandbox's container, and reports whether its processes survived.
func (h hibernator) Resume(ctx context.Context, id provider.ID, from provider.HibernateMethod) (bool, error) {
	e, err := h.connector.connectFor(ctx, id)
	if err != nil {
		return false, err
	}
	found, err := e.containers.inspect(ctx, id)
	if err != nil {
		return false, err
	}
	name := containerName(id)
	switch {
	case stateOf(found.State.Status) == provider.Paused:
		err := e.api.call(ctx, func(ctx context.Context) error { return e.api.sdk.ContainerUnpause(ctx, name) })
		return err == nil, err
	case found.State.Running:
		return true, nil
	case found.Config.Labels[e.labels.keepKey()] == "":
		return false, errors.New("cannot resume a stopped sandbox that was not created with --keep")
	case from == provider.Checkpoint:
		return restoreContainer(ctx, e, name)
	}
	return false, restartKept(ctx, e, id, found)
}

func pauseContainer(ctx context.Context, api *apiClient, name string) error {
	err := api.call(ctx, func(ctx context.Context) error { return api.sdk.ContainerPause(ctx, name) })
	if err != nil {
		return hint.With(fmt.Errorf("pause the container: %w", err),
			"a rootless container engine needs cgroup v2 to pause; leave out --pause to stop the sandbox instead")
	}
	return nil
}

// stopContainer waits up to timeout for a container to exit by itself, and then kills it.
func stopContainer(ctx context.Context, e *engine, id provider.ID, timeout time.Duration) error {
	name := containerName(id)
	waitCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_ = e.containers.wait(waitCtx, name, container.WaitConditionNotRunning)
	err := e.api.call(ctx, func(ctx context.Context) error {
		return e.api.sdk.ContainerStop(ctx, name, container.StopOptions{Timeout: new(0)})
	})
	if cerrdefs.IsNotFound(err) {
		return fmt.Errorf("%w: %s", provider.ErrNotFound, id)
	}
	return err
}

// checkpointContainer saves a container's processes, and stops it.
// No request tells whether the engine's CRIU works, so the only way to find out is to try.
func checkpointContainer(ctx context.Context, e *engine, name string) error {
	info, err := e.info(ctx)
	if err != nil {
		return err
	}
	if !info.Experimental {
		return errors.New("checkpoints need CRIU and the container engine's experimental features, which are off")
	}
	deleteCheckpoint(ctx, e.api, name)
	return e.api.callWithin(ctx, checkpointTimeout, func(ctx context.Context) error {
		return e.api.sdk.CheckpointCreate(ctx, name, checkpoint.CreateOptions{CheckpointID: checkpointName, Exit: true})
	})
}

// restoreContainer starts a container from its checkpoint. If that fails, it starts the container afresh.
func restoreContainer(ctx context.Context, e *engine, name string) (restored bool, err error) {
	defer deleteCheckpoint(ctx, e.api, name)
	err = e.api.callWithin(ctx, checkpointTimeout, func(ctx context.Context) error {
		return e.api.sdk.ContainerStart(ctx, name, container.StartOptions{CheckpointID: checkpointName})
	})
	if err != nil {
		e.api.log.Warnf("cannot restore the checkpoint, so the sandbox starts without its processes: %v", err)
		return false, e.containers.start(ctx, name)
	}
	return true, nil
}

// deleteCheckpoint ignores errors. There may be no checkpoint, and one that stays is removed with the container.
func deleteCheckpoint(ctx context.Context, api *apiClient, name string) {
	_ = api.call(ctx, func(ctx context.Context) error {
		return api.sdk.CheckpointDelete(ctx, name, checkpoint.DeleteOptions{CheckpointID: checkpointName})
	})
}
