package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox/pool"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// WarmOptions makes a run use a warm sandbox if there is one, and leave one for the next run. The provider must have
// the Pool feature.
type WarmOptions struct {
	// Duration is how long the next warm sandbox waits to be claimed.
	Duration time.Duration
	Launcher pool.Launcher
}

// WarmOrder is everything that a pool worker needs to create a warm sandbox. It holds no secret.
type WarmOrder struct {
	Provider string
	Shape    Shape
	Strategy mountStrategy
	// Key names the pool's slot.
	Key      string
	Duration time.Duration
}

// warmPool is one run's use of the pool: it claims a warm sandbox, and starts a worker if there is none.
type warmPool struct {
	manager  Manager
	spec     Spec
	order    WarmOrder
	launcher pool.Launcher
	// worker is the connection to a worker that will provide for later runs. It is nil if the run must start one.
	worker *pool.Claim
	// launch starts a worker, once. It is nil unless ensureWorker has found that necessary.
	launch func()
}

func newWarmPool(ctx context.Context, m Manager, spec Spec) *warmPool {
	shape := spec.Shape
	// These fields affect only what the claiming run does itself, so runs that differ in them share a slot.
	shape.Settings.Timeout = 0
	shape.Workspace.GitIdentity = gitsync.Identity{}
	if !shape.Agent {
		shape.Workspace.Rules.EnvFiles = nil
	}
	launcher := spec.Warm.Launcher
	key := digest([]string{m.Provider.Name(), locationOf(ctx, m.Provider), digest(shape), launcher.ID()})
	order := WarmOrder{Provider: m.Provider.Name(), Shape: shape, Key: key, Duration: spec.Warm.Duration}
	return &warmPool{manager: m, spec: spec, order: order, launcher: launcher}
}

// digest returns a short hash of a value that can be encoded as JSON.
func digest[T any](value T) string {
	encoded, _ := json.Marshal(value)
	return fmt.Sprintf("%.12x", sha256.Sum256(encoded))
}

// fingerprint identifies the sandbox that a request creates. It covers the mounts, which depend on the checkout's
// current state.
func fingerprint(request provider.Spec) string {
	request.Pull = ""
	request.Timeout = 0
	return digest(request)
}

// claim returns the session and the source of a warm sandbox whose guest has answered. Both are nil if there is no
// suitable warm sandbox.
func (w *warmPool) claim(ctx context.Context, planner planner) (*session.Session, source) {
	log := w.manager.Log
	slot := pool.Slot{Dir: w.manager.State.PoolDir(), Key: w.order.Key}
	claim, err := slot.Claim(ctx, pool.Hello{Duration: w.order.Duration})
	if err != nil {
		log.Debugf("no warm sandbox is available: %v", err)
		return nil, nil
	}
	if claim.None {
		log.Debugf("no warm sandbox is available: all are in use")
		w.worker = claim
		return nil, nil
	}
	owned, conn, err := w.adopt(ctx, claim, planner)
	if err != nil {
		log.Debugf("cannot use the warm sandbox: %v", err)
		claim.Close()
		return nil, nil
	}
	log.Debugf("using warm sandbox %s", owned.ID)
	w.worker = claim
	return owned, warmSource{conn: conn}
}

// adopt plans the sandbox as if it were new, and takes over the offered one if that came from the same plan.
func (w *warmPool) adopt(
	ctx context.Context, claim *pool.Claim, planner planner,
) (*session.Session, connection, error) {
	planner.dirIsMounted = true
	plan, err := planner.plan(ctx, claim.Instance.ID, mountStrategy{Copy: claim.Copy, Remote: claim.Remote})
	if err != nil {
		return nil, connection{}, err
	}
	if err := claim.Confirm(fingerprint(plan.request)); err != nil {
		return nil, connection{}, err
	}
	record := w.spec.record(ctx, w.manager.Provider)
	record.ID = claim.Instance.ID
	owned, err := w.manager.State.Sessions().Adopt(ctx, record)
	if err != nil {
		return nil, connection{}, err
	}
	conn, err := newConnector(w.manager.Log, owned.Dir, w.spec, plan).connect(ctx, claim, claim.Instance)
	// An objection also ends the connection, so it is the better explanation of any other error.
	if err := cmp.Or(claim.Verify(), err); err != nil {
		if conn.guest != nil {
			_ = conn.guest.Close()
		}
		claim.Close()
		defer owned.Release()
		_ = w.manager.newTeardown(owned, nil).runAndClose(ctx, discardChanges) // The next sweep tries again.
		return nil, connection{}, err
	}
	return owned, conn, nil
}

// ensureWorker starts a worker for later runs unless there is one, with the strategy that worked for this run. It waits
// a moment first, so that a short command has the machine to itself.
func (w *warmPool) ensureWorker(work *workspace.Record) {
	if w.worker != nil {
		return
	}
	const delay = 100 * time.Millisecond
	order := w.order
	order.Strategy = mountStrategy{Copy: work.Copy, Remote: work.Sandbox.Remote}
	w.launch = sync.OnceFunc(func() {
		encoded, _ := json.Marshal(order) // An order holds nothing that could fail to encode.
		if err := w.launcher.Launch(encoded, w.manager.Provider.Features().Pool.Variables()); err != nil {
			w.manager.Log.Warnf("could not start a warm sandbox for the next run: %v", err)
		}
	})
	time.AfterFunc(delay, w.launch)
}

// close tells the worker that the run has ended, or starts one at once if the run has ended before the delay.
// w may be nil.
func (w *warmPool) close() {
	if w == nil {
		return
	}
	if w.worker != nil {
		w.worker.Close()
	}
	if w.launch != nil {
		w.launch()
	}
}

// warmSource is a warm sandbox that has been claimed. The claim has already connected to it, so that a sandbox which
// turns out to be unusable can still be replaced by a fresh one.
type warmSource struct{ conn connection }

func (s warmSource) start(context.Context, provider.ID) (connection, error) { return s.conn, nil }
