package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// Create implements provider.Provider. When it returns, the guest is running.
func (p *Provider) Create(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	if spec.ReuseVolume {
		return p.reopen(ctx, spec.ID)
	}
	p.progress.set(spec.ID, stageNoPod)
	c, err := p.clusterFor(spec.ID)
	if err != nil {
		return provider.Instance{}, err
	}
	if err := validateSpec(spec); err != nil {
		return provider.Instance{}, err
	}
	defer p.options.Log.Status("")
	cr := &creator{cluster: c, spec: spec, options: p.options, progress: p.progress}
	return cr.create(ctx)
}

// creator creates one sandbox.
type creator struct {
	cluster  *cluster
	spec     provider.Spec
	options  Options
	progress *progress
}

func (cr *creator) create(ctx context.Context) (provider.Instance, error) {
	hostPaths, err := planHostPaths(cr.spec)
	if err != nil {
		return provider.Instance{}, err
	}
	isolation, err := cr.planIsolation(ctx, podFor(cr.spec, cr.options))
	if err != nil {
		return provider.Instance{}, err
	}
	wanted, err := cr.fitPod(ctx)
	if err != nil {
		return provider.Instance{}, err
	}
	created, err := cr.createPod(ctx, wanted)
	if err != nil {
		return provider.Instance{}, err
	}
	running, err := cr.awaitStart(ctx, created.Metadata.Name)
	if err != nil {
		return provider.Instance{}, err
	}
	cr.progress.set(cr.spec.ID, stageStarted)
	baseline, err := cr.installGuest(ctx, running.Metadata.Name, isolation.baselineAddresses())
	if err != nil {
		return provider.Instance{}, err
	}
	if isolation.enabled {
		if err := cr.isolate(ctx, running, isolation, baseline); err != nil {
			return provider.Instance{}, err
		}
	}

	cr.options.Log.Debugf("the pod's limits are: %s", running.describeLimits())
	instance := running.instance(cr.spec.ID)
	instance.Applied = provider.Applied{
		User:            running.user().String(),
		Image:           running.sandboxContainer().ImageID,
		Guest:           provider.GuestPath,
		Limits:          running.appliedLimits(cr.spec.Limits),
		NetworkVerified: isolation.enabled,
		HostPaths:       hostPaths.HostPathResult,
	}
	return instance, nil
}

// fitPod returns the pod to ask this cluster for.
func (cr *creator) fitPod(ctx context.Context) (*pod, error) {
	f := fitter{cluster: cr.cluster, spec: cr.spec, options: cr.options}
	fitted, err := retryRefusals(ctx, cr, func() (fittedPod, error) { return f.fit(ctx) })
	if isDryRunUnsupported(err) {
		cr.options.Log.Debugf("creating the pod without a dry run: %v", err)
		return podFor(cr.spec, cr.options), nil
	}
	if err != nil {
		return nil, cr.cluster.explainCreateError(err)
	}
	return fitted.wanted, fitted.checkLimits(cr.spec.Limits, cr.options.Log)
}

func (cr *creator) createPod(ctx context.Context, wanted *pod) (*pod, error) {
	cr.progress.set(cr.spec.ID, stageRequested)
	created, err := createObject(ctx, cr, cr.cluster.podsPath(), wanted.Metadata.Name, wanted)
	if err == nil {
		return created, nil
	}
	if createdNothing(err) {
		cr.progress.set(cr.spec.ID, stageNoPod)
	}
	return nil, cr.cluster.explainCreateError(err)
}

// reopen returns the pod that already has this id, because its files exist only as long as it does.
// If the pod's container has crashed, reopen waits until the node has restarted it.
func (p *Provider) reopen(ctx context.Context, id provider.ID) (provider.Instance, error) {
	const restartTimeout = 2 * time.Minute
	c, err := p.clusterFor(id)
	if err != nil {
		return provider.Instance{}, err
	}
	began := time.Now()
	return remote.Retry(ctx, remote.Every(500*time.Millisecond), func(int) (provider.Instance, error) {
		current, err := c.getPodWithFiles(ctx, podName(id))
		if err != nil {
			return provider.Instance{}, err
		}
		var launchErr error
		if current.isRunning() {
			_, launchErr = c.run(ctx, current.Metadata.Name, provider.GuestPath, "launch", remote.SocketName)
			if launchErr == nil {
				return current.instance(id), nil
			}
		}
		// An error with a hint needs the user's attention, except those that a restart also causes.
		isFinal := hint.Of(launchErr) != "" && !errors.Is(launchErr, errConnectionBroke) && !isTemporary(launchErr)
		if isFinal || time.Since(began) > restartTimeout {
			return provider.Instance{}, cmp.Or(launchErr, errors.New("the pod's container is not running"))
		}
		return provider.Instance{}, remote.TryAgain()
	})
}

// getPodWithFiles returns provider.ErrFilesGone if the pod has ended or does not exist.
func (c *cluster) getPodWithFiles(ctx context.Context, name string) (*pod, error) {
	current, err := c.getPod(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case current == nil:
		return nil, fmt.Errorf("%w: its pod was deleted, possibly after its grace period", provider.ErrFilesGone)
	case current.hasEnded():
		return nil, fmt.Errorf("%w: %w", provider.ErrFilesGone, current.endReason())
	}
	return current, nil
}
