package kube

import (
	"context"
	"time"

	"parallel-cc/internal/provider"
)

// podMonitor watches the pod of an open tunnel for a reason to end that tunnel.
type podMonitor struct {
	cluster *cluster
	// initial is the pod as it was when the tunnel opened.
	initial *pod
	// openedWhileEnding means that the pod had already been told to stop when the tunnel opened.
	openedWhileEnding bool
	stop              context.CancelFunc
	// done is closed when the monitor has stopped. failure may be read only after that.
	done    chan struct{}
	failure error
}

// startMonitor starts a goroutine that runs until stop is called or the pod fails.
// If the pod fails, the goroutine calls onFailure.
func startMonitor(ctx context.Context, c *cluster, initial *pod, onFailure func()) *podMonitor {
	ctx, stop := context.WithCancel(ctx)
	m := &podMonitor{
		cluster:           c,
		initial:           initial,
		openedWhileEnding: initial.endReason() != nil,
		stop:              stop,
		done:              make(chan struct{}),
	}
	go func() {
		defer close(m.done)
		for m.failure == nil && ctx.Err() == nil {
			m.failure = m.watch(ctx)
		}
		if m.failure != nil {
			onFailure()
		}
	}()
	return m
}

// watch returns the pod's failure, or nil if the caller should watch again.
func (m *podMonitor) watch(ctx context.Context) error {
	// Nothing in the pod's status changes at its deadline, so the watch has to end then, and look at the pod afresh.
	watchCtx := ctx
	if left := m.initial.timeLeft(); left > 0 {
		var cancel context.CancelFunc
		watchCtx, cancel = context.WithTimeout(ctx, min(left, time.Hour))
		defer cancel()
	}
	var failure error
	err := m.cluster.watchPod(watchCtx, m.initial.Metadata.Name, func(current *pod) bool {
		failure = m.failureOf(current)
		return failure != nil
	})
	if err != nil && watchCtx.Err() == nil {
		_ = provider.Wait(ctx, 5*time.Second) // The tunnel works without the watch, so the error is not reported.
	}
	return failure
}

// failureOf returns why the tunnel must end, or nil.
func (m *podMonitor) failureOf(current *pod) error {
	// A tunnel that opened while the pod was already ending is the one that fetches its files.
	// It must last until the pod has really ended.
	if current.hasEnded() || !m.openedWhileEnding {
		if err := current.endReason(); err != nil {
			return err
		}
	}
	return current.crashReason(m.initial.sandboxContainer().RestartCount)
}

// awaitFailure is called when a tunnel has broken. It gives the pod's status time
// to show why, stops the monitor, and returns the failure, if there is one.
func (m *podMonitor) awaitFailure() error {
	const statusDelay = 2500 * time.Millisecond // A node checks its containers only once a second.
	timer := time.AfterFunc(statusDelay, m.stop)
	defer timer.Stop()
	<-m.done
	return m.failure
}
