package sandbox

import (
	"context"
	"os"
	"slices"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// backgroundSweep is a sweep that overlaps with a run, and so costs the run no time.
type backgroundSweep struct{ done chan struct{} }

// startSweep starts a sweep whose goroutine ends within removalTimeout.
func (m Manager) startSweep(ctx context.Context) *backgroundSweep {
	sweep := &backgroundSweep{done: make(chan struct{})}
	go func() {
		defer close(sweep.done)
		if !m.isSweepDue() {
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTimeout)
		defer cancel()
		swept, err := sweeper{manager: m.withoutWaiting()}.sweep(ctx, leaveChanges)
		if len(swept) > 0 || err != nil {
			m.Log.Debugf("checked the leftovers of %d earlier runs (error: %v)", len(swept), err)
		}
	}()
	return sweep
}

// isSweepDue is false if every session has an owner or is kept, and another run has just swept. Listing the sandboxes
// costs an engine several milliseconds for each, which a parallel make would pay for every recipe.
func (m Manager) isSweepDue() bool {
	const interval = 2 * time.Second
	ids, err := m.State.Sessions().IDs()
	isAbandoned := func(id provider.ID) bool {
		dir := m.State.Session(id)
		return !dir.StaysKept() && !dir.Alive()
	}
	if err != nil || slices.ContainsFunc(ids, isAbandoned) {
		return true
	}
	marker := m.State.LockFile("swept")
	if info, err := os.Stat(marker); err == nil && time.Since(info.ModTime()).Abs() < interval {
		return false
	}
	_ = fsutil.WriteVolatile(marker, nil, 0o600) // Without the marker, every run sweeps.
	return true
}

// isRunning reports whether the sweep has yet to finish. s may be nil.
func (s *backgroundSweep) isRunning() bool {
	if s == nil {
		return false
	}
	select {
	case <-s.done:
		return false
	default:
		return true
	}
}

// wait gives the sweep a few seconds to finish. The next sweep does whatever this one does not. s may be nil.
func (s *backgroundSweep) wait(ctx context.Context) {
	const timeout = 3 * time.Second
	if s == nil {
		return
	}
	select {
	case <-s.done:
	case <-time.After(timeout):
	case <-ctx.Done():
	}
}
