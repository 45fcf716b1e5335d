package sandbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/sandbox/pool"
	"parallel-cc/internal/signals"
)

// poolCheckInterval is how often a pool worker looks for sandboxes to remove or to create.
const poolCheckInterval = 50 * time.Millisecond

// poolWorker keeps warm sandboxes ready, and gives each run that connects one of them. Its fields belong to the
// goroutine of serve. Each sandbox, and each run that got none, has a goroutine that sends poolEvents.
type poolWorker struct {
	manager  Manager
	order    WarmOrder
	listener *pool.Listener
	demand   pool.Demand
	// unclaimed holds the sandboxes that wait for a run, oldest first.
	unclaimed []*warmSandbox
	events    chan poolEvent
	// goroutines counts those that have yet to send their last event.
	goroutines int
	// sweep is the latest sweep, or nil. isSwept means that no run has ended since it began.
	sweep   *backgroundSweep
	isSwept bool
}

// poolEvent is news from one of a worker's goroutines.
type poolEvent struct {
	// sandbox is nil for a run that got none.
	sandbox *warmSandbox
	// served means that the goroutine has finished with its run, or will take none.
	served bool
	// last means that the goroutine has ended.
	last bool
}

// RunPoolWorker returns once it has neither a warm sandbox nor a run to serve. It returns at once if the order's slot
// has a worker already.
func (m Manager) RunPoolWorker(ctx context.Context, order WarmOrder, source *signals.Source) error {
	listener, err := pool.Slot{Dir: m.State.PoolDir(), Key: order.Key}.Listen()
	if errors.Is(err, fsutil.ErrLocked) {
		return nil
	}
	if err != nil {
		return err
	}
	w := &poolWorker{manager: m, order: order, listener: listener, events: make(chan poolEvent)}
	return source.Interrupt(ctx, func(ctx context.Context) error {
		w.serve(ctx)
		w.close()
		w.sweep.wait(ctx)
		return nil
	})
}

// serve returns when there is nothing more to do, when the listener has been closed, or when ctx ends.
func (w *poolWorker) serve(ctx context.Context) {
	ticker := time.NewTicker(poolCheckInterval)
	defer ticker.Stop()
	for !w.demand.IsOver(w.stock()) {
		if err := w.refill(ctx); err != nil {
			w.manager.Log.Debugf("cannot start a warm sandbox: %v", err)
			return
		}
		select {
		case run := <-w.listener.Runs():
			w.admit(ctx, run)
		case event := <-w.events:
			w.record(event)
		case <-ticker.C:
			w.discardUnwanted()
			w.sweepIfIdle(ctx)
		case <-w.listener.Closed():
			return
		case <-ctx.Done():
			return
		}
	}
}

// close frees the slot, removes the unclaimed sandboxes, and waits for the runs in progress.
func (w *poolWorker) close() {
	w.listener.Close()
	for _, sandbox := range w.unclaimed {
		sandbox.discard()
	}
	for w.goroutines > 0 {
		w.record(<-w.events)
	}
}

func (w *poolWorker) stock() pool.Stock {
	var stock pool.Stock
	for _, sandbox := range w.unclaimed {
		if sandbox.isReady() {
			stock.Ready++
		} else {
			stock.Starting++
		}
	}
	return stock
}

func (w *poolWorker) refill(ctx context.Context) error {
	for range w.demand.ToStart(time.Now(), w.stock()) {
		sandbox, err := beginWarmSandbox(ctx, w.manager, w.order, w.listener.Close)
		if err != nil {
			return err
		}
		w.unclaimed = append(w.unclaimed, sandbox)
		w.demand.SandboxStarted()
		w.goroutines++
		go w.runSandbox(ctx, sandbox)
	}
	return nil
}

// runSandbox is the goroutine of one sandbox.
func (w *poolWorker) runSandbox(ctx context.Context, sandbox *warmSandbox) {
	serveErr := sandbox.serveUntilDiscarded(ctx)
	w.events <- poolEvent{sandbox: sandbox, served: true}
	if err := errors.Join(serveErr, sandbox.close(context.WithoutCancel(ctx))); err != nil {
		w.manager.Log.Debugf("a warm sandbox failed: %v", err)
	}
	w.events <- poolEvent{last: true}
}

// admit gives a run the oldest sandbox that is ready, or else the oldest that is starting.
func (w *poolWorker) admit(ctx context.Context, run pool.Run) {
	w.order.Duration = run.Duration
	w.demand.RunBegan(time.Now(), w.stock())
	if len(w.unclaimed) == 0 {
		w.goroutines++
		go func() {
			decline(ctx, run)
			w.events <- poolEvent{served: true, last: true}
		}()
		return
	}
	index := max(slices.IndexFunc(w.unclaimed, (*warmSandbox).isReady), 0)
	w.unclaimed[index].assign(run)
	w.unclaimed = slices.Delete(w.unclaimed, index, index+1)
}

func decline(ctx context.Context, run pool.Run) {
	defer run.Close()
	stopWatching := context.AfterFunc(ctx, func() { _ = run.Close() })
	defer stopWatching()
	run.Decline()
}

func (w *poolWorker) record(event poolEvent) {
	if event.last {
		w.goroutines--
	}
	if !event.served {
		return
	}
	switch sandbox := event.sandbox; {
	case sandbox == nil:
		w.recordEndOfRun()
	case sandbox.assignedRun != nil:
		_ = sandbox.assignedRun.Close() // The sandbox may have ended before it saw the run.
		w.recordEndOfRun()
	case slices.Contains(w.unclaimed, sandbox):
		w.forgetUnused(sandbox)
	}
}

func (w *poolWorker) recordEndOfRun() {
	w.demand.RunEnded(time.Now())
	w.isSwept = false
}

// sweepIfIdle sweeps once after each series of runs, on behalf of those runs.
func (w *poolWorker) sweepIfIdle(ctx context.Context) {
	if w.isSwept || !w.demand.IsIdle(time.Now()) || w.sweep.isRunning() {
		return
	}
	w.isSwept = true
	w.sweep = w.manager.startSweep(ctx)
}

// discardUnwanted removes the sandboxes that have expired, and those that the user has asked to kill.
func (w *poolWorker) discardUnwanted() {
	for _, sandbox := range slices.Clone(w.unclaimed) {
		if sandbox.isUnwanted() {
			sandbox.discard()
			w.forgetUnused(sandbox)
		}
	}
}

func (w *poolWorker) forgetUnused(sandbox *warmSandbox) {
	w.unclaimed = slices.DeleteFunc(w.unclaimed, func(other *warmSandbox) bool { return other == sandbox })
	w.demand.SandboxUnused()
}
