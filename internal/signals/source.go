package signals

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"parallel-cc/internal/tunnel"
)

const (
	queueSize = 8
	// cleanupGrace is how long a teardown may go on after a signal. A user who presses Ctrl-C again is more likely
	// impatient than willing to lose changes.
	cleanupGrace = 3 * time.Second
	// stallTimeout is how long cancelled work may go on after a repeated signal.
	stallTimeout = 3 * time.Second
)

// Source delivers the signals that ask one run to end. Only Send and WatchKill are safe for concurrent use.
type Source struct {
	queue chan os.Signal
	// process and brokenPipe are nil for a relay.
	process    *Process
	brokenPipe chan os.Signal
	// latest is the last signal that Interrupt, Cleanup or Latest has seen.
	latest tunnel.Signal
}

// NewRelay returns a source that delivers only what is passed to Send. SIGTERM asks its run to end, and lets the
// teardown finish. SIGKILL waits for neither.
func NewRelay() *Source { return &Source{queue: make(chan os.Signal, queueSize)} }

func (s *Source) isRelay() bool { return s.process == nil }

// C returns the channel on which the signals arrive.
func (s *Source) C() <-chan os.Signal { return s.queue }

// Send delivers a signal. It never blocks, and drops the signal if several are waiting already.
func (s *Source) Send(sig os.Signal) {
	select {
	case s.queue <- sig:
	default:
	}
}

// Close gives the signals of this process their default effect again.
func (s *Source) Close() {
	signal.Stop(s.queue)
	signal.Stop(s.brokenPipe)
}

// Latest returns a signal that is waiting, or else the last that interrupted any work, or else 0. A waiting signal
// stays in the queue, so that it interrupts the next step too.
func (s *Source) Latest() tunnel.Signal {
	select {
	case sig := <-s.queue:
		s.latest = Number(sig)
		s.Send(sig)
	default:
	}
	return s.latest
}

// Interrupt runs work, and cancels it when a signal arrives. It then returns an InterruptedError, whatever work
// returns.
func (s *Source) Interrupt(ctx context.Context, work func(context.Context) error) error {
	task := start(ctx, work)
	defer task.cancel(nil)
	select {
	case <-task.done:
		return task.err
	case sig := <-s.queue:
		s.latest = Number(sig)
		cause := InterruptedError{Signal: s.latest}
		task.cancel(cause)
		s.awaitCancelled(task, 0)
		return cause
	}
}

// Cleanup runs work that saves the user's changes or removes a sandbox. It ignores the cancellation of ctx, and
// cancels work only a few seconds after a signal. It returns what work returns.
func (s *Source) Cleanup(ctx context.Context, work func(context.Context) error) error {
	task := start(context.WithoutCancel(ctx), work)
	defer task.cancel(nil)
	for {
		select {
		case <-task.done:
			return task.err
		case sig := <-s.queue:
			s.latest = Number(sig)
			if s.isRelay() && sig != syscall.SIGKILL {
				continue
			}
			cause := InterruptedError{Signal: s.latest}
			timer := time.AfterFunc(cleanupGrace, func() { task.cancel(cause) })
			s.awaitCancelled(task, cleanupGrace)
			timer.Stop()
			return task.err
		}
	}
}

// awaitCancelled waits for a task that is cancelled after grace. Some calls cannot be cancelled, such as a write to a
// full pipe, so it reports a stall if the user repeats the signal and the task still does not return.
func (s *Source) awaitCancelled(task *task, grace time.Duration) {
	signalledAt := time.Now()
	var repeated os.Signal
	var stalled <-chan time.Time
	for {
		select {
		case <-task.done:
			if repeated != nil {
				s.Send(repeated) // The signal applies to the next step as well.
			}
			return
		case repeated = <-s.queue:
			elapsed := time.Since(signalledAt)
			if stalled == nil && elapsed >= duplicateWindow && !s.isRelay() {
				stalled = time.After(max(grace-elapsed, 0) + stallTimeout)
			}
		case <-stalled:
			s.process.reportStall(Number(repeated))
		}
	}
}

// ExitIfStalled reports a stall to the process, unless the process ends within grace and the usual time for a teardown.
// It is for a caller that reads C itself, and has seen the user repeat a signal.
func (s *Source) ExitIfStalled(sig tunnel.Signal, grace time.Duration) {
	if !s.isRelay() {
		time.AfterFunc(grace+cleanupGrace+stallTimeout, func() { s.process.reportStall(sig) })
	}
}

// WatchKill polls for a request of `sandbox kill`, and delivers it as one SIGTERM. It delivers nothing after stop has
// returned, and stop may be called more than once.
func (s *Source) WatchKill(requested func() bool) (stop func()) {
	const interval = 50 * time.Millisecond
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		for !requested() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
			}
		}
		s.Send(syscall.SIGTERM)
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// WatchJobControl reports what the shell and the terminal do to this process's job, until stop is called. Use
// JobSignal to read an event. A relay reports nothing.
func (s *Source) WatchJobControl() (events <-chan os.Signal, stop func()) {
	if s.isRelay() {
		return nil, func() {}
	}
	return watchJobControl()
}

// task is a function that runs in a goroutine of its own. err is valid once done is closed.
type task struct {
	cancel context.CancelCauseFunc
	done   chan struct{}
	err    error
}

func start(ctx context.Context, work func(context.Context) error) *task {
	ctx, cancel := context.WithCancelCause(ctx)
	t := &task{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(t.done)
		t.err = work(ctx)
	}()
	return t
}
