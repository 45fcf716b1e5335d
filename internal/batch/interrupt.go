package batch

import (
	"errors"
	"sync"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/run"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/tunnel"
)

var errInterrupted = errors.New("the batch was interrupted")

// stopOnSignal stops the scheduler when a signal arrives, and kills its tasks if the user insists. The returned
// function ends the watch, and returns the first signal, or 0 if none arrived.
func stopOnSignal(source *signals.Source, s *scheduler, log run.Log) (endWatch func() tunnel.Signal) {
	var first tunnel.Signal
	var escalation signals.Escalation
	var watching sync.WaitGroup
	handle := func(sig tunnel.Signal) {
		action := escalation.NextForBatch(sig)
		if action == signals.Ignore {
			return
		}
		s.stop(errInterrupted, action == signals.Force)
		if first != 0 {
			// The tasks and the summary may all be blocked on a stderr that nobody reads.
			source.ExitIfStalled(sig, client.Grace)
			return
		}
		first = sig
		if sig == tunnel.SIGINT {
			// The message has its own goroutine, so that a blocked stderr cannot keep the next signal from being read.
			watching.Go(func() { log.Infof("stopping the tasks; their changes so far are kept") })
		}
	}

	done := make(chan struct{})
	watching.Go(func() {
		for {
			select {
			case <-done:
				return
			case sig := <-source.C():
				handle(signals.Number(sig))
			}
		}
	})
	return func() tunnel.Signal {
		close(done)
		watching.Wait()
		return first
	}
}
