package batch

import (
	"errors"
	"sync"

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
	handle := func(sig tunnel.Signal) {
		s.stop(errInterrupted, escalation.Next(sig) == signals.Force)
		if first != 0 {
			return
		}
		first = sig
		if sig == tunnel.SIGINT {
			log.Infof("stopping; what the tasks have done is kept")
		}
	}

	done := make(chan struct{})
	var watching sync.WaitGroup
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
