package kube

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"parallel-cc/internal/hint"
)

// maxStartTime bounds the start of a pod that is not stuck, but may have a large image to pull.
const maxStartTime = 15 * time.Minute

// awaitStart waits until the pod's container runs, and returns the pod as it then is. It gives up on a pod
// that is stuck for Options.StartTimeout. With Spec.WaitForCapacity, a pod that waits
// for room that this process's other pods take up does not count as stuck.
func (cr *creator) awaitStart(ctx context.Context, created *pod) (*pod, error) {
	log := cr.options.Log
	log.Status("starting the pod")
	began := time.Now()
	lastHealthy := began
	previous := created
	for {
		latest, started, err := cr.cluster.watchStartBriefly(ctx, previous)
		if started || err != nil {
			return latest, err
		}
		previous = latest
		stuck := cr.cluster.stuckReason(ctx, latest)
		switch {
		case latest.isUnschedulable() && cr.spec.WaitForCapacity && cr.progress.anyStarted():
			log.Warnf("the cluster is full, so tasks wait for their turn")
			began = time.Now()
			lastHealthy = began
		case stuck == nil && time.Since(began) > maxStartTime:
			return nil, hint.New(fmt.Sprintf("the pod has not started in %s", maxStartTime),
				"check the node, and how long it takes to pull the image")
		case stuck == nil:
			lastHealthy = time.Now()
		case time.Since(lastHealthy) >= cr.options.StartTimeout:
			return nil, stuck
		default:
			log.Status(stuck.Error())
		}
	}
}

// watchStartBriefly watches a pod for up to 2 seconds, and returns its latest state.
// It returns an error if the pod will never start.
func (c *cluster) watchStartBriefly(ctx context.Context, from *pod) (latest *pod, started bool, err error) {
	watchCtx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	latest = from
	var failure error
	err = c.watchPod(watchCtx, from.Metadata.Name, func(current *pod) bool {
		latest = current
		failure = current.startFailure()
		return failure != nil || current.isRunning()
	})
	timedOut := watchCtx.Err() != nil && ctx.Err() == nil
	switch {
	case err != nil && timedOut:
		return latest, false, nil
	case err != nil:
		return nil, false, err
	case failure != nil:
		return nil, false, failure
	}
	return latest, true, nil
}

// stuckReason returns what keeps a pod from starting for now. It returns nil for a pod
// that is merely slow, as when its image is being pulled.
func (c *cluster) stuckReason(ctx context.Context, p *pod) error {
	const waitLonger = "providers.kubernetes.startTimeout waits longer"
	if p.isUnschedulable() {
		// The rest of the scheduler's message is about preemption.
		cause, _, _ := strings.Cut(p.condition("PodScheduled").Message, ". ")
		return hint.New("no node can take the pod: "+cause,
			"lower providers.kubernetes.cpuRequest or memoryRequest, or make room; "+
				"on a cluster that adds nodes, "+waitLonger)
	}
	// If the user may not read events, a stuck pod only seems slow.
	query := url.Values{"fieldSelector": {"involvedObject.uid=" + p.Metadata.UID + ",reason!=FailedScheduling"}}
	events, _ := list[event](ctx, c, c.eventsPath(), query)
	if len(events) == 0 {
		return nil
	}
	if last := events[len(events)-1]; last.Type == "Warning" {
		return hint.New("the pod does not start: "+last.Message, "ask the cluster's administrator; "+waitLonger)
	}
	return nil
}
