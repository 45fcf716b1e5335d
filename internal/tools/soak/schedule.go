//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"time"
)

// progressInterval is the number of trials between two progress messages.
const progressInterval = 100

// scheduler decides how many trials to run, and runs them in parallel.
type scheduler struct {
	harness *harness
	planner planner
	opts    options
	// abort cancels the context of the whole soak.
	abort context.CancelCauseFunc
}

// run runs trials until enough of them have had their fault injected, and returns them all. A fault that comes too
// late or finds no traffic is not injected, so more rounds make up for those. It gives up after about twice the
// requested number of trials.
func (s *scheduler) run(ctx context.Context) ([]*trial, error) {
	if s.opts.onlyTrial > 0 {
		t := s.newTrial(s.opts.onlyTrial)
		return []*trial{t}, t.run(ctx)
	}
	started := time.Now()
	var trials []*trial
	for {
		counted := s.countTowardsTarget(trials)
		if counted >= s.opts.count {
			return trials, nil
		}
		if len(trials) > 2*s.opts.count+20 {
			return nil, fmt.Errorf("a fault was injected in only %d of %d runs", counted, len(trials))
		}
		var round []*trial
		for i := range s.opts.count - counted {
			round = append(round, s.newTrial(len(trials)+i+1))
		}
		if err := s.runRound(ctx, round, started); err != nil {
			return nil, err
		}
		trials = append(trials, round...)
	}
}

func (s *scheduler) newTrial(number int) *trial {
	return newTrial(s.harness, s.planner.plan(number))
}

func (s *scheduler) runRound(ctx context.Context, trials []*trial, soakStarted time.Time) error {
	return forEachParallel(ctx, s.opts.parallel, trials, func(t *trial) {
		if t.plan.number%progressInterval == 0 {
			fmt.Fprintf(os.Stderr, "run %d, after %s\n", t.plan.number, time.Since(soakStarted).Round(time.Second))
		}
		if err := t.run(ctx); err != nil {
			s.abort(err)
		}
	})
}

// countTowardsTarget returns how many of the trials count for -count. With `-fault none`, all of them do.
func (s *scheduler) countTowardsTarget(trials []*trial) int {
	if s.planner.fault == faultNone {
		return len(trials)
	}
	return countInjected(trials)
}
