package run

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"parallel-cc/internal/tunnel"
)

// InterruptedError means that a signal ended us before there was a command to pass it to.
type InterruptedError struct{ Signal tunnel.Signal }

func (e InterruptedError) Error() string {
	return fmt.Sprintf("interrupted by signal %d", e.Signal)
}

// signals receives the signals that ask us to end.
type signals struct {
	ending chan os.Signal
	pipe   chan os.Signal
	// relayed means that they are a batch's, as Task.Signals describes.
	relayed bool
	// taken is the last one that interrupt has received.
	taken tunnel.Signal
}

func (r *run) listen() *signals {
	if r.Task != nil {
		return &signals{ending: r.Task.Signals, relayed: true}
	}
	return listen()
}

// Listen receives the signals that ask this process to end, until stop.
func Listen() (ending <-chan os.Signal, stop func()) {
	s := listen()
	return s.ending, s.close
}

func listen() *signals {
	s := &signals{ending: make(chan os.Signal, 8), pipe: make(chan os.Signal, 1)}
	signal.Notify(s.ending, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(s.ending, syscall.SIGHUP)
	}
	// Caught, so that a closed stdout is an error to handle and not our sudden end.
	signal.Notify(s.pipe, syscall.SIGPIPE)
	return s
}

func (s *signals) close() {
	signal.Stop(s.ending)
	signal.Stop(s.pipe)
}

// Number is right for these signals, which every system numbers alike.
func Number(sig os.Signal) tunnel.Signal {
	n, _ := sig.(syscall.Signal)
	return tunnel.Signal(n)
}

// interrupt runs work, and cancels it some time after a signal. The signal
// takes precedence over whatever work returns.
func (s *signals) interrupt(ctx context.Context, after time.Duration, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = work(ctx)
	}()
	for {
		select {
		case <-done:
			return err
		case sig := <-s.ending:
			s.taken = Number(sig)
			if s.relayed && after > 0 && sig != syscall.SIGKILL {
				continue
			}
			cause := InterruptedError{Number(sig)}
			time.AfterFunc(after, func() { cancel(cause) })
			<-done
			return cause
		}
	}
}

// latest returns a signal that interrupt has received, or one that is still queued, or 0.
func (s *signals) latest() tunnel.Signal {
	select {
	case sig := <-s.ending:
		s.taken = Number(sig)
		select {
		case s.ending <- sig: // the next wait must be cut short too
		default:
		}
	default:
	}
	return s.taken
}

// Interruptible runs work that is not a run, and cancels it on a signal.
func Interruptible(ctx context.Context, work func(context.Context) error) error {
	s := listen()
	defer s.close()
	return s.interrupt(ctx, 0, work)
}

// heed takes condemned, once it holds, for a TERM. That is how `sandbox kill` reaches an owner.
func (s *signals) heed(condemned func() bool) (stop func()) {
	const interval = 50 * time.Millisecond
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for !condemned() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
			}
		}
		select {
		case s.ending <- syscall.SIGTERM:
		case <-ctx.Done():
		}
	}()
	return stop
}
