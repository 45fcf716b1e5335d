package signals

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newProcessSource returns a source that behaves like that of Process.Listen, but catches no real signal.
func newProcessSource() (*Process, *Source) {
	source := NewRelay()
	source.process = NewProcess()
	return source.process, source
}

func untilCancelled(ctx context.Context) error {
	<-ctx.Done()
	return context.Cause(ctx)
}

func TestOnlyADeliberateSecondInterruptForces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var escalation Escalation
		Equal(t, "QUIT", escalation.Next(tunnel.SIGQUIT), Forward)
		Equal(t, "the first INT", escalation.Next(tunnel.SIGINT), Forward)
		Equal(t, "its copy", escalation.Next(tunnel.SIGINT), Ignore)
		time.Sleep(time.Second)
		Equal(t, "TERM", escalation.Next(tunnel.SIGTERM), Terminate)
		Equal(t, "HUP", escalation.Next(tunnel.SIGHUP), Terminate)
		Equal(t, "the second INT", escalation.Next(tunnel.SIGINT), Force)
		Equal(t, "KILL", new(Escalation).Next(tunnel.SIGKILL), Force)
	})
}

func TestInABatchAnInterruptAfterAnySignalForces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var escalation Escalation
		Equal(t, "the first signal", escalation.NextForBatch(tunnel.SIGTERM), Terminate)
		Equal(t, "its copy", escalation.NextForBatch(tunnel.SIGTERM), Ignore)
		time.Sleep(time.Second)
		Equal(t, "a later TERM", escalation.NextForBatch(tunnel.SIGTERM), Terminate)
		Equal(t, "the first INT", escalation.NextForBatch(tunnel.SIGINT), Force)
	})
}

func TestInterruptReportsTheSignalWhateverTheWorkReturns(t *testing.T) {
	source := NewRelay()
	source.Send(syscall.SIGTERM)
	err := source.Interrupt(t.Context(), func(ctx context.Context) error {
		<-ctx.Done()
		return errors.New("a consequence of the cancellation")
	})
	Equal(t, "error", err, error(InterruptedError{Signal: tunnel.SIGTERM}))
	Equal(t, "the latest signal", source.Latest(), tunnel.SIGTERM)
}

func TestCleanupGetsAGracePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, source := newProcessSource()
		source.Send(syscall.SIGINT)
		started := time.Now()
		Equal(t, "interrupted", IsInterrupted(source.Cleanup(t.Context(), untilCancelled)), true)
		Equal(t, "the time that it got", time.Since(started), cleanupGrace)
	})
}

func TestOnlySIGKILLCutsTheCleanupOfATaskShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := NewRelay()
		source.Send(syscall.SIGTERM)
		time.AfterFunc(time.Hour, func() { source.Send(syscall.SIGKILL) })
		started := time.Now()
		_ = source.Cleanup(t.Context(), untilCancelled)
		Equal(t, "the time that it got", time.Since(started), time.Hour+cleanupGrace)
	})
}

func TestARepeatedSignalReportsWorkThatCannotBeCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		process, source := newProcessSource()
		unblock := make(chan struct{})
		go func() {
			_ = source.Interrupt(t.Context(), func(context.Context) error {
				<-unblock
				return nil
			})
		}()
		source.Send(syscall.SIGINT)
		source.Send(syscall.SIGINT)
		time.Sleep(time.Hour)
		Equal(t, "stalls after a signal and its copy", len(process.Stalled()), 0)
		source.Send(syscall.SIGTERM)
		Equal(t, "the signal to exit with", <-process.Stalled(), tunnel.SIGTERM)
		close(unblock)
	})
}

func TestAKillRequestArrivesAsOneSIGTERM(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := NewRelay()
		requestedAt := time.Now().Add(time.Minute)
		stop := source.WatchKill(func() bool { return time.Now().After(requestedAt) })
		defer stop()
		time.Sleep(time.Hour)
		Equal(t, "signals", len(source.C()), 1)
		Equal(t, "the signal", source.Latest(), tunnel.SIGTERM)
	})
}
