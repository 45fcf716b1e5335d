package sandbox

import (
	"context"
	"time"

	"parallel-cc/internal/sandbox/pool"
	"parallel-cc/internal/tunnel"
)

// releaseSandbox ends every process in the sandbox, and leaves its removal to the pool worker or to the provider's
// engine, because that would be a large part of a short run. It reports whether it could.
func (o *Owned) releaseSandbox(ctx context.Context) bool {
	if o.work == nil || o.work.Copy || o.guest == nil || o.role.isShared() {
		return false
	}
	if _, wasWarm := o.source.(warmSource); wasWarm {
		// Only the guest vouches for this, which is too little for the review of an agent's changes.
		o.leftToWorker = !o.spec.Agent && o.killProcesses(ctx)
		return o.leftToWorker
	}
	releaser := o.manager.Provider.Features().Releaser
	return releaser != nil && releaser.Release(o.ID())
}

// killProcesses reports whether every process but the guest has ended.
func (o *Owned) killProcesses(ctx context.Context) bool {
	// A process that has become another user ends only with the sandbox, so a long wait would gain nothing.
	const timeout = 250 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return o.guest.Lease(ctx, tunnel.Lease{KillProcesses: true}) == nil
}

// disconnectUnlessLeftToWorker keeps the tunnel of a released warm sandbox open until Close. Its end begins the
// sandbox's removal, which would slow the rest of the run.
func (o *Owned) disconnectUnlessLeftToWorker() {
	if !o.leftToWorker {
		o.disconnect()
	}
}

// removeSession leaves the deletion of the session's files to the pool worker, if one is waiting to clean up.
func (o *Owned) removeSession() error {
	if !o.leftToWorker {
		return o.session.Remove()
	}
	select {
	case <-o.guest.Ended(): // The worker has gone, or has already cleaned up.
		return o.session.Remove()
	default:
		return o.session.MoveAway(pool.FinishedSession(o.manager.State.PoolDir(), o.ID()))
	}
}
