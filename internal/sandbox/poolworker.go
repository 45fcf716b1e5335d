package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox/pool"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/tunnel"
)

// poolWorker keeps one warm sandbox ready, and then relays that sandbox's tunnel for the run that claims it.
type poolWorker struct {
	manager       Manager
	order         WarmOrder
	listener      *pool.Listener
	session       *session.Session
	stopKillWatch func()

	request      provider.Spec
	instance     provider.Instance
	mountSources pool.MountSources
	// stream is the sandbox's first. Its guest has sent greeting, and says no more until the run has answered that.
	stream   io.ReadWriteCloser
	greeting []byte
	sweep    *backgroundSweep
	// claimed means that the session belongs to a run now.
	claimed bool
}

// RunPoolWorker returns once its warm sandbox has been used and removed, or has waited in vain. It returns at once if
// the order's slot has a worker already.
func (m Manager) RunPoolWorker(ctx context.Context, order WarmOrder, source *signals.Source) error {
	listener, err := pool.Slot{Dir: m.State.PoolDir(), Key: order.Key}.Listen()
	if errors.Is(err, fsutil.ErrLocked) {
		return nil
	}
	if err != nil {
		return err
	}
	defer listener.Close()
	settings := order.Shape.Settings
	owned, err := m.State.Sessions().Begin(ctx, session.Record{
		Provider:  order.Provider,
		Checkout:  order.Shape.Checkout,
		Labels:    settings.Labels,
		Image:     settings.Image,
		Network:   settings.Network,
		Program:   "(warm sandbox)",
		WarmUntil: time.Now().Add(order.Duration).UTC(),
	})
	if err != nil {
		return err
	}
	w := &poolWorker{manager: m, order: order, listener: listener, session: owned}
	w.stopKillWatch = source.WatchKill(owned.Dir.KillRequested)
	defer w.stopKillWatch()
	err = source.Interrupt(ctx, w.serve)
	return errors.Join(err, w.close(context.WithoutCancel(ctx)))
}

func (w *poolWorker) serve(ctx context.Context) error {
	if err := w.create(ctx); err != nil {
		return err
	}
	w.sweep = w.manager.startSweep(ctx)
	// Until a run has greeted the guest, this copy only notices the sandbox's end. It ends with the stream.
	toRun := &deferredWriter{}
	sandboxEnded := make(chan struct{})
	go func() {
		defer close(sandboxEnded)
		_, _ = tunnel.Copy(toRun, w.stream)
	}()
	conn := w.awaitClaim(ctx, sandboxEnded)
	if conn == nil {
		return nil
	}
	defer conn.Close()
	stopWatching := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stopWatching()
	err := w.handOver(ctx, conn)
	if !w.claimed { // After a claim, a failure shows in the relay.
		return err
	}

	toRun.conn.Store(&conn)
	go func() {
		<-sandboxEnded
		_ = conn.Close()
	}()
	_, _ = conn.Write(w.greeting) // If the run has gone, the copy ends at once.
	_, _ = tunnel.Copy(w.stream, conn)
	return nil
}

func (w *poolWorker) create(ctx context.Context) error {
	spec := Spec{Shape: w.order.Shape}
	spec.Settings.Pull = provider.PullNever // A run has just used the image.
	plan, err := planner{state: w.manager.State, spec: spec}.plan(ctx, w.session.ID, w.order.Strategy)
	if err != nil {
		return err
	}
	w.request = plan.request
	sessionDir, _ := fsutil.Resolve(w.session.Dir.Path())
	w.mountSources = pool.OpenMountSources(w.request.Mounts, sessionDir)
	w.instance, err = w.manager.Provider.Create(ctx, w.request)
	if err != nil {
		return err
	}
	stream, err := w.manager.Provider.Dial(ctx, w.session.ID)
	if err != nil {
		return err
	}
	w.stream = stream
	stopWatching := context.AfterFunc(ctx, func() { _ = stream.Close() })
	defer stopWatching()
	w.greeting = make([]byte, tunnel.GreetingSize)
	_, err = io.ReadFull(stream, w.greeting)
	return err
}

// awaitClaim returns the connection of a run, or nil if none came in time.
func (w *poolWorker) awaitClaim(ctx context.Context, sandboxEnded <-chan struct{}) net.Conn {
	for {
		// This goes by the wall clock, because timers and the monotonic clock stand still while the machine sleeps.
		remaining := w.session.WarmUntil.Sub(time.Now().Round(0))
		if remaining <= 0 {
			return nil
		}
		select {
		case conn := <-w.listener.Claims():
			return conn
		case <-time.After(min(remaining, time.Second)):
		case <-sandboxEnded:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// handOver offers the sandbox to a run, and releases the session if the sandbox is still what the run would create.
func (w *poolWorker) handOver(ctx context.Context, conn net.Conn) error {
	// The provider is asked while the run inspects the checkout.
	isCurrent := make(chan bool, 1)
	go func() { isCurrent <- w.manager.Provider.Features().Pool.IsCurrent(ctx, w.request, w.instance.Applied) }()
	offer := pool.Offer{Instance: w.instance, Copy: w.order.Strategy.Copy, Remote: w.order.Strategy.Remote}
	if leased, ok := w.stream.(provider.Leased); ok {
		offer.Silence = leased.Silence()
	}
	wanted, err := pool.Negotiate(conn, offer)
	if err != nil {
		return err
	}
	if wanted != fingerprint(w.request) {
		return pool.Answer(conn, "the checkout now needs different mounts")
	}
	if replaced := w.mountSources.Replaced(); replaced != "" {
		return pool.Answer(conn, replaced+" has been replaced")
	}
	if !<-isCurrent {
		return pool.Answer(conn, "its image has changed")
	}
	w.stopKillWatch() // From now on, a kill request is for the run.
	w.mountSources.Close()
	w.session.Release()
	w.claimed = true
	return pool.Answer(conn, "")
}

// close removes the sandbox, unless it holds a copy that the run must still collect.
func (w *poolWorker) close(ctx context.Context) error {
	w.listener.Close()
	w.mountSources.Close()
	if w.stream != nil {
		_ = w.stream.Close() // This ends the sandbox's processes.
	}
	if w.claimed && w.order.Strategy.Copy {
		return nil
	}
	defer w.sweep.wait(ctx)
	t := w.manager.newTeardown(w.session, nil)
	if w.claimed {
		return t.removeSandbox(ctx, discardChanges) // The run removes the session.
	}
	defer w.session.Release()
	return t.runAndClose(ctx, discardChanges)
}

// deferredWriter fails until it has been given a connection to write to.
type deferredWriter struct{ conn atomic.Pointer[net.Conn] }

func (w *deferredWriter) Write(p []byte) (int, error) {
	conn := w.conn.Load()
	if conn == nil {
		return 0, errors.New("the guest sent data before a run had connected")
	}
	return (*conn).Write(p)
}
