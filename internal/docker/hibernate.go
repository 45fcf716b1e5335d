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
	// checkpointTimeout allows for writing a sandbox's memory to a disk.
	checkpointTimeout = 10 * time.Minute
)

// Hibernate implements provider.Hibernator.
func (p *Provider) Hibernate(ctx context.Context, id provider.ID, how provider.HibernateMethod, patience time.Duration) error {
	e, err := p.reach(ctx, id)
	if err != nil {
		return err
	}
	name := containerName(id)
	switch how {
	case provider.Pause:
		if err := e.call(ctx, func(ctx context.Context) error { return e.ContainerPause(ctx, name) }); err != nil {
			return hint.With(fmt.Errorf("freeze the container: %w", err), "a rootless engine needs cgroup v2 for that; leave out --pause")
		}
		return nil
	case provider.Checkpoint:
		return e.checkpoint(ctx, name)
	default:
		waiting, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_ = e.await(waiting, name, container.WaitConditionNotRunning) // then it is made to
		err := e.call(ctx, func(ctx context.Context) error {
			return e.ContainerStop(ctx, name, container.StopOptions{Timeout: new(0)})
		})
		if cerrdefs.IsNotFound(err) {
			return fmt.Errorf("%w: %s", provider.ErrNotFound, id)
		}
		return err
	}
}

// checkpoint tries, since nothing tells whether the engine's CRIU works.
func (e *engine) checkpoint(ctx context.Context, name string) error {
	t, err := e.traits(ctx)
	if err != nil {
		return err
	}
	if !t.experimental {
		return errors.New("the engine has no checkpoints, which take CRIU and its experimental features")
	}
	e.dropCheckpoint(ctx, name)
	return e.callWithin(ctx, checkpointTimeout, func(ctx context.Context) error {
		return e.CheckpointCreate(ctx, name, checkpoint.CreateOptions{CheckpointID: checkpointName, Exit: true})
	})
}

func (e *engine) dropCheckpoint(ctx context.Context, name string) {
	_ = e.call(ctx, func(ctx context.Context) error { // there may be none, and it goes with the container
		return e.CheckpointDelete(ctx, name, checkpoint.DeleteOptions{CheckpointID: checkpointName})
	})
}

// Resume implements provider.Hibernator.
func (p *Provider) Resume(ctx context.Context, id provider.ID, from provider.HibernateMethod) (preserved bool, err error) {
	e, err := p.reach(ctx, id)
	if err != nil {
		return false, err
	}
	name := containerName(id)
	switch found, err := e.inspect(ctx, id); {
	case err != nil:
		return false, err
	case stateOf(found.State.Status) == provider.Paused:
		err := e.call(ctx, func(ctx context.Context) error { return e.ContainerUnpause(ctx, name) })
		return err == nil, err
	case found.State.Running:
		return true, nil
	case found.Config.Labels[p.labels().keep()] == "":
		return false, errors.New("only its owner can start a sandbox that is not kept")
	case from != provider.Checkpoint:
		return false, e.start(ctx, name)
	}
	defer e.dropCheckpoint(ctx, name)
	err = e.callWithin(ctx, checkpointTimeout, func(ctx context.Context) error {
		return e.ContainerStart(ctx, name, container.StartOptions{CheckpointID: checkpointName})
	})
	if err == nil {
		return true, nil
	}
	e.log.Warnf("the checkpoint cannot be restored, so the sandbox starts without its processes: %v", err)
	return false, e.start(ctx, name)
}
