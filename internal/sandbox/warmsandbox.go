package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox/pool"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
)

// warmSandbox is one sandbox of a pool worker. It waits for a run, and then hands its stream to that run.
type warmSandbox struct {
	manager Manager
	order   WarmOrder
	session *session.Session
	// onOutdated is called before a run is told that the sandbox is out of date, as the worker's others then are too.
	onOutdated func()

	// assignedRun belongs to the worker's goroutine, which also sends it to runs.
	assignedRun *pool.Run
	runs        chan pool.Run
	discarded   chan struct{}
	ready       atomic.Bool

	// The remaining fields belong to the sandbox's own goroutine.
	request      provider.Spec
	instance     provider.Instance
	mountSources pool.MountSources
	// stream is the sandbox's first. Its guest has sent greeting, and says no more until the run has answered that.
	stream   io.ReadWriteCloser
	greeting []byte
	// claimed means that the session belongs to a run now.
	claimed bool
}

// beginWarmSandbox records the session of a warm sandbox. The caller must then call serveUntilDiscarded.
func beginWarmSandbox(ctx context.Context, m Manager, order WarmOrder, onOutdated func()) (*warmSandbox, error) {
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
		return nil, err
	}
	return &warmSandbox{
		manager:    m,
		order:      order,
		session:    owned,
		onOutdated: onOutdated,
		runs:       make(chan pool.Run, 1),
		discarded:  make(chan struct{}),
	}, nil
}

func (s *warmSandbox) isReady() bool { return s.ready.Load() }

// isUnwanted reports whether the sandbox has expired, or the user has asked to kill it.
func (s *warmSandbox) isUnwanted() bool {
	// WarmUntil is compared by the wall clock, because the monotonic clock stands still while the machine sleeps.
	return time.Now().Round(0).After(s.session.WarmUntil) || s.session.Dir.KillRequested()
}

// assign gives the sandbox its run. Either assign or discard may be called, once.
func (s *warmSandbox) assign(run pool.Run) {
	s.assignedRun = &run
	s.runs <- run
}

// discard ends a sandbox that has no run.
func (s *warmSandbox) discard() { close(s.discarded) }

// serveUntilDiscarded returns once the sandbox has been used or discarded, or has ended. Call close afterwards.
func (s *warmSandbox) serveUntilDiscarded(ctx context.Context) error {
	serveCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { // This goroutine ends with this method.
		select {
		case <-s.discarded:
			cancel()
		case <-serveCtx.Done():
		}
	}()
	return s.serve(serveCtx)
}

func (s *warmSandbox) serve(ctx context.Context) error {
	if err := s.create(ctx); err != nil {
		return err
	}
	s.ready.Store(true)
	// Until a run has greeted the guest, this copy only notices the sandbox's end. It ends with the stream.
	toRun := &deferredWriter{}
	sandboxEnded := make(chan struct{})
	go func() {
		defer close(sandboxEnded)
		_, _ = tunnel.Copy(toRun, s.stream)
	}()
	var run pool.Run
	select {
	case run = <-s.runs:
	case <-sandboxEnded:
		return nil
	case <-ctx.Done():
		return nil
	}
	defer run.Close()
	stopWatching := context.AfterFunc(ctx, func() { _ = run.Close() })
	defer stopWatching()
	if agreed, err := s.handOver(ctx, run); !agreed {
		return err
	}
	if s.socket() != nil {
		run.AwaitEnd()
		return nil
	}
	toRun.run.Store(&run)
	go func() {
		<-sandboxEnded
		_ = run.Close()
	}()
	_, _ = tunnel.Copy(s.stream, run.UnixConn)
	return nil
}

// socketStream is a stream that is a socket to the guest itself.
type socketStream interface {
	io.Closer
	File() (*os.File, error)
}

// socket returns nil unless the stream can be passed to another process.
func (s *warmSandbox) socket() socketStream {
	socket, _ := s.stream.(socketStream)
	return socket
}

// passSocket gives a run the stream. This process's own copy is closed first, so that it cannot take the run's data.
func passSocket(socket socketStream, run pool.Run) error {
	file, err := socket.File()
	if err != nil {
		return err
	}
	defer file.Close()
	_ = socket.Close() // The duplicate keeps the connection open.
	return tunnel.SendFile(run.UnixConn, file)
}

func (s *warmSandbox) create(ctx context.Context) error {
	spec := Spec{Shape: s.order.Shape}
	spec.Settings.Pull = provider.PullNever // A run has just used the image.
	plan, err := planner{state: s.manager.State, spec: spec}.plan(ctx, s.session.ID, s.order.Strategy)
	if err != nil {
		return err
	}
	s.request = plan.request
	sessionDir, _ := fsutil.Resolve(s.session.Dir.Path())
	s.mountSources = pool.OpenMountSources(s.request.Mounts, sessionDir)
	s.instance, err = s.manager.Provider.Create(ctx, s.request)
	if err != nil {
		return err
	}
	stream, err := s.manager.Provider.Dial(ctx, s.session.ID)
	if err != nil {
		return err
	}
	s.stream = stream
	stopWatching := context.AfterFunc(ctx, func() { _ = stream.Close() })
	defer stopWatching()
	s.greeting = make([]byte, tunnel.GreetingSize)
	_, err = io.ReadFull(stream, s.greeting)
	return err
}

// handOver offers the sandbox to a run, and reports whether it is still what the run would create.
func (s *warmSandbox) handOver(ctx context.Context, run pool.Run) (agreed bool, err error) {
	// The provider is asked while the run inspects the checkout and prepares its workspace.
	isCurrent := make(chan bool, 1)
	go func() { isCurrent <- s.manager.Provider.Features().Pool.IsCurrent(ctx, s.request, s.instance.Applied) }()
	wanted, err := run.Negotiate(s.offer())
	if err != nil {
		return false, err
	}
	if wanted != fingerprint(s.request) {
		return false, s.object(run, "the checkout now needs different mounts")
	}
	if replaced := s.mountSources.Replaced(); replaced != "" {
		return false, s.object(run, replaced+" has been replaced")
	}
	s.mountSources.Close()
	s.session.Release()
	s.claimed = true
	if err := run.Answer(""); err != nil {
		return false, err
	}
	if socket := s.socket(); socket != nil {
		if err := passSocket(socket, run); err != nil {
			return false, err
		}
	}
	if !<-isCurrent {
		return false, s.object(run, "its image has changed")
	}
	err = run.Answer("")
	return err == nil, err
}

func (s *warmSandbox) offer() pool.Offer {
	offer := pool.Offer{
		Instance:     s.instance,
		Copy:         s.order.Strategy.Copy,
		Remote:       s.order.Strategy.Remote,
		Greeting:     s.greeting,
		PassesSocket: s.socket() != nil,
	}
	if leased, ok := s.stream.(provider.Leased); ok {
		offer.Silence = leased.Silence()
	}
	return offer
}

func (s *warmSandbox) object(run pool.Run, reason string) error {
	s.onOutdated()
	return run.Answer(reason)
}

// close removes the sandbox, unless it holds a copy that the run must still collect.
func (s *warmSandbox) close(ctx context.Context) error {
	s.mountSources.Close()
	if s.stream != nil {
		_ = s.stream.Close() // This ends the sandbox's processes, unless a run has the stream and ends them itself.
	}
	if s.claimed && s.order.Strategy.Copy {
		return nil
	}
	t := s.manager.newTeardown(s.session, nil)
	if s.claimed {
		err := t.removeSandbox(ctx, discardChanges)
		// The run has ended the session, but may have left its files to this process.
		return errors.Join(err, fsutil.RemoveAll(pool.FinishedSession(s.manager.State.PoolDir(), s.session.ID)))
	}
	defer s.session.Release()
	return t.runAndClose(ctx, discardChanges)
}

// deferredWriter fails until it has been given a run to write to.
type deferredWriter struct{ run atomic.Pointer[pool.Run] }

func (w *deferredWriter) Write(p []byte) (int, error) {
	run := w.run.Load()
	if run == nil {
		return 0, errors.New("the guest sent data before a run had connected")
	}
	return run.Write(p)
}
