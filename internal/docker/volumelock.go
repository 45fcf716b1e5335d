package docker

import (
	"context"
	"fmt"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Docker holds one lock on all local volumes while it deletes the files of any of them, which can take minutes for a
// large workspace. Destroy does not wait for that, so the next request that involves a volume blocks instead.
// This file tells such a request from one to a hung engine, and lets it wait longer.

// probeVolume is a name that no volume has. Looking it up does nothing but take the engine's lock on volumes.
const probeVolume = "parallel-cc-lock-probe"

// callNeedingVolumes is call for a request that needs the engine's lock on volumes. While the engine holds that lock,
// the request does not time out, and the user is told why it waits. A prompt answer costs no further request.
func (c *apiClient) callNeedingVolumes(ctx context.Context, request func(context.Context) error) error {
	// A caller whose deadline is earlier than the usual timeout, such as a background cleanup, has chosen not to wait.
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < c.timeout {
		return c.call(ctx, request)
	}
	return c.retry(ctx, func() error {
		attemptCtx, cancel := context.WithCancelCause(ctx)
		watched := make(chan struct{})
		go func() {
			defer close(watched)
			cancel(newVolumeWatchdog(c).run(attemptCtx))
		}()
		defer func() {
			cancel(nil)
			<-watched
		}()
		err := request(attemptCtx)
		if err != nil && attemptCtx.Err() != nil {
			return context.Cause(attemptCtx)
		}
		return err
	})
}

// volumeWatchdog decides when one attempt of callNeedingVolumes has waited long enough.
type volumeWatchdog struct {
	api *apiClient
	// firstCheck is how long the request may go unanswered before the lock is first tested.
	firstCheck time.Duration
	// checkInterval is the pause between later tests.
	checkInterval time.Duration
	// probeTimeout is how long the engine gets to answer each request of a test.
	probeTimeout time.Duration
	// maxWait bounds the whole wait, in case the engine never releases the lock.
	maxWait time.Duration
}

// newVolumeWatchdog scales its durations with the client's timeout. The comments give them for the default timeout.
func newVolumeWatchdog(api *apiClient) volumeWatchdog {
	return volumeWatchdog{
		api:           api,
		firstCheck:    api.timeout / 20, // 3 seconds
		checkInterval: api.timeout / 6,  // 10 seconds
		probeTimeout:  api.timeout / 30, // 2 seconds
		maxWait:       api.timeout * 30, // 30 minutes
	}
}

// run blocks until the request should be abandoned or ctx ends, and returns the reason.
// The request's timeout starts again each time that the lock is found to be held.
func (w volumeWatchdog) run(ctx context.Context) error {
	started := time.Now()
	deadline := started.Add(w.api.timeout)
	waiting := false
	for pause := w.firstCheck; ; pause = w.checkInterval {
		if err := provider.Wait(ctx, min(pause, time.Until(deadline))); err != nil {
			return err
		}
		if !time.Now().Before(deadline) {
			return timeoutError(w.api.timeout)
		}
		if !w.isLockHeld(ctx) {
			continue
		}
		if time.Since(started) > w.maxWait {
			return hint.New(fmt.Sprintf("the container engine is still deleting a volume after %s", w.maxWait),
				"try again when `docker volume ls` responds; if the engine's disk is idle, "+
					serviceHint(w.api.machine, w.api.endpoint, "restart"))
		}
		deadline = time.Now().Add(w.api.timeout)
		if !waiting {
			waiting = true
			w.announce(ctx)
		}
	}
}

// isLockHeld reports whether the engine blocks a request for a volume, although it answers a ping.
func (w volumeWatchdog) isLockHeld(ctx context.Context) bool {
	lookupCtx, cancelLookup := context.WithTimeout(ctx, w.probeTimeout)
	defer cancelLookup()
	_, _ = w.api.sdk.VolumeInspect(lookupCtx, probeVolume)
	if lookupCtx.Err() == nil {
		return false
	}
	pingCtx, cancelPing := context.WithTimeout(ctx, w.probeTimeout)
	defer cancelPing()
	_, _, err := w.api.get(pingCtx, "/_ping")
	return err == nil
}

// announce counts the request as waiting until ctx ends. Of the requests that wait together,
// as the tasks of a batch do, only the first tells the user.
func (w volumeWatchdog) announce(ctx context.Context) {
	if w.api.volumeWaiters.Add(1) == 1 {
		w.api.log.Infof("waiting: the container engine is still deleting a large volume, such as an earlier workspace")
	}
	context.AfterFunc(ctx, func() { w.api.volumeWaiters.Add(-1) })
}
