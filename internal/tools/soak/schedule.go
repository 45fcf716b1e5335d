//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"
)

// makeRuns makes runs until the faults of enough have struck. It gives up after about twice as many.
func (r *rig) makeRuns(ctx context.Context, abort func(error), plans planner) ([]*trial, error) {
	if r.only > 0 {
		t := &trial{plan: plans.plan(r.only), rig: r}
		return []*trial{t}, t.run(ctx)
	}
	started := time.Now()
	run := func(t *trial) {
		if t.number%100 == 0 {
			fmt.Fprintf(os.Stderr, "run %d, after %s\n", t.number, time.Since(started).Round(time.Second))
		}
		if err := t.run(ctx); err != nil {
			abort(err)
		}
	}
	var trials []*trial
	for counted := 0; counted < r.count; counted = len(those(trials, r.counts)) {
		if len(trials) > 2*r.count+20 {
			return nil, fmt.Errorf("the faults of only %d runs in %d have struck", counted, len(trials))
		}
		var more []*trial
		for i := range r.count - counted {
			more = append(more, &trial{plan: plans.plan(len(trials) + i + 1), rig: r})
		}
		if err := inParallel(ctx, r.lanes, more, run); err != nil {
			return nil, err
		}
		trials = append(trials, more...)
	}
	return trials, nil
}

// counts reports whether a run counts toward the target.
func (r *rig) counts(t *trial) bool { return t.struck() || fault(r.fault) == undisturbed }

// inParallel does the work for each item, in order of starting, until ctx ends.
func inParallel[T any](ctx context.Context, lanes int, items []T, work func(T)) error {
	slots := make(chan struct{}, lanes)
	var workers sync.WaitGroup
	for _, item := range items {
		slots <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		workers.Go(func() {
			defer func() { <-slots }()
			work(item)
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}
