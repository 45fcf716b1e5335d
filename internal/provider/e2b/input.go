package e2b

import (
	"sync"
	"time"
)

// The bounds on the amount of input in one request.
const (
	minBatchSize = 16 << 10
	maxBatchSize = 1 << 20
)

// inputQueue collects a tunnel's input into batches. Each batch takes a request of its own, and must not overtake
// the one before. So everything that is written while one request is under way goes into the next.
//
// The daemon passes on nothing until it has a whole request. On a slow uplink a large batch would
// therefore look like a lost tunnel, so the queue adapts the size of a batch to the speed.
type inputQueue struct {
	// target is how long a request should take.
	target time.Duration
	// hasData is signalled by add, and hasRoom by take.
	hasData, hasRoom chan struct{}

	mu      sync.Mutex
	pending []byte
	limit   int
}

// newInputQueue takes the time for which a tunnel may be silent, and aims for requests that last a tenth of it.
func newInputQueue(silence time.Duration) *inputQueue {
	return &inputQueue{
		target:  silence / 10,
		hasData: make(chan struct{}, 1),
		hasRoom: make(chan struct{}, 1),
		limit:   4 * minBatchSize,
	}
}

// add queues as much of p as fits in the next batch, and returns that amount.
func (q *inputQueue) add(p []byte) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := min(len(p), max(0, q.limit-len(q.pending)))
	q.pending = append(q.pending, p[:n]...)
	notify(q.hasData)
	return n
}

// take empties the queue, and returns its content.
func (q *inputQueue) take() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := q.pending
	q.pending = nil
	notify(q.hasRoom)
	return batch
}

// adaptLimit adjusts how many bytes one request may carry. It halves that limit after a slow request, and doubles it
// after a large and fast one.
func (q *inputQueue) adaptLimit(size int, took time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case took > q.target:
		q.limit = max(q.limit/2, minBatchSize)
	case took < q.target/2 && size >= q.limit/2:
		q.limit = min(q.limit*2, maxBatchSize)
	}
}

// notify signals a channel that has room for one signal, unless a signal is already waiting there.
func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
