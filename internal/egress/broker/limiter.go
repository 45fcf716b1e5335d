package broker

import (
	"context"
	"sync"
)

const (
	// maxInFlight limits the broker's memory, and the number of requests that can overshoot a budget.
	maxInFlight = 32
	// maxAbandoned limits the requests that go on after their client has disconnected, so that their cost is known.
	maxAbandoned = 32
)

// limiter limits the number of concurrent requests to the model API.
type limiter struct {
	// inFlight and abandoned are counting semaphores.
	inFlight  chan struct{}
	abandoned chan struct{}
	// stopped is closed when the broker stops.
	stopped <-chan struct{}
}

func newLimiter(stopped <-chan struct{}) *limiter {
	return &limiter{
		inFlight:  make(chan struct{}, maxInFlight),
		abandoned: make(chan struct{}, maxAbandoned),
		stopped:   stopped,
	}
}

// acquire waits for an in-flight slot, and reports false if ctx ends first. It is safe to call release twice.
func (l *limiter) acquire(ctx context.Context) (release func(), ok bool) {
	select {
	case l.inFlight <- struct{}{}:
		return sync.OnceFunc(func() { <-l.inFlight }), true
	case <-ctx.Done():
		return nil, false
	}
}

// waitForResponse blocks for as long as an upstream request should go on: until the request has finished or the
// broker stops. If the client disconnects, the request exchanges its in-flight slot for an abandoned slot, so that
// it does not block other requests. If no abandoned slot is free, waitForResponse returns at once.
func (l *limiter) waitForResponse(finished, disconnected <-chan struct{}, releaseSlot func()) {
	select {
	case <-l.stopped:
		return
	case <-finished:
		return
	case <-disconnected:
	}
	select {
	case l.abandoned <- struct{}{}:
		defer func() { <-l.abandoned }()
	default:
		return
	}
	releaseSlot()
	select {
	case <-l.stopped:
	case <-finished:
	}
}
