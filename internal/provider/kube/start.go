package kube

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider/remote"
)

// maxStartTime bounds the start of a pod that is not stuck, but may have a large image to pull.
const maxStartTime = 15 * time.Minute

// retryDuringStart repeats a step of a pod's start for up to Options.StartTimeout, while its failure is temporary.
func retryDuringStart[T any](ctx context.Context, cr *creator, step func() (T, error)) (T, error) {
	began := time.Now()
	return remote.Retry(ctx, remote.Exponential(2*time.Second), func(int) (T, error) {
		result, err := step()
		if !isTemporary(err) || time.Since(began) >= cr.options.StartTimeout {
			return result, err
		}
		cr.options.Log.Status("retrying: " + err.Error())
		return result, remote.TryAgain()
	})
}

// awaitStart waits until the pod's container runs, and returns the pod as it then is. It gives up on a pod
// that is stuck for Options.StartTimeout. With Spec.WaitForCapacity, a pod that waits
// for room that this process's other pods take up does not count as stuck.
func (cr *creator) awaitStart(ctx context.Context, name string) (*pod, error) {
	log := cr.options.Log
	log.Status("starting the pod")
	began := time.Now()
	lastHealthy := began
	for {
		latest, err := retryDuringStart(ctx, cr, func() (*pod, error) {
			return cr.cluster.watchStartBriefly(ctx, name)
		})
		if err != nil || latest.isRunning() {
			return latest, err
		}
		stuck := cr.cluster.stuckReason(ctx, latest)
		switch {
		case latest.isUnschedulable() && cr.spec.WaitForCapacity && cr.progress.anyStarted():
			log.Warnf("the cluster is full, so tasks will wait for other pods to end")
			began = time.Now()
			lastHealthy = began
		case stuck == nil && time.Since(began) > maxStartTime:
			return nil, hint.New(fmt.Sprintf("the pod did not start within %s", maxStartTime),
				"use a smaller image, or ask the cluster's administrator to check the node")
		case stuck == nil:
			lastHealthy = time.Now()
		case time.Since(lastHealthy) >= cr.options.StartTimeout:
			return nil, stuck
		default:
			log.Status(stuck.Error())
		}
	}
}

// watchStartBriefly reads a pod, watches it until it runs or 2 seconds have passed, and returns its latest state.
// It returns an error if the pod will never start.
func (c *cluster) watchStartBriefly(ctx context.Context, name string) (*pod, error) {
	watchCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The time starts once the pod has been read, so that a slow or failing read is not mistaken for a slow pod.
	startTimer := sync.OnceFunc(func() { time.AfterFunc(2*time.Second, cancel) })
	var latest *pod
	err := c.watchPod(watchCtx, name, func(current *pod) bool {
		startTimer()
		latest = current
		return current.startFailure() != nil || current.isRunning()
	})
	timedOut := watchCtx.Err() != nil && ctx.Err() == nil
	if err != nil && !timedOut {
		return nil, err
	}
	if err := latest.startFailure(); err != nil {
		return nil, err
	}
	return latest, nil
}

// stuckReason returns what keeps a pod from starting for now. It returns nil for a pod
// that is merely slow, as when its image is being pulled.
func (c *cluster) stuckReason(ctx context.Context, p *pod) error {
	if p.isUnschedulable() {
		// The rest of the scheduler's message is about preemption.
		cause, _, _ := strings.Cut(p.condition("PodScheduled").Message, ". ")
		return hint.New("no node can run the pod: "+cause,
			"lower cpuRequest, memoryRequest or disk in providers.kubernetes; "+
				"if the cluster adds nodes on demand, wait longer with "+raiseStartTimeout)
	}
	// If the user may not read events, a stuck pod only seems slow.
	query := url.Values{"fieldSelector": {"involvedObject.uid=" + p.Metadata.UID + ",reason!=FailedScheduling"}}
	events, _ := list[event](ctx, c, c.eventsPath(), query)
	if len(events) == 0 {
		return nil
	}
	if last := events[len(events)-1]; last.Type == "Warning" {
		return hint.New("the pod cannot start: "+last.Message,
			"ask the cluster's administrator, or wait longer with "+raiseStartTimeout)
	}
	return nil
}
