//go:build linux

// Command soak disturbs many runs of parallel-cc, and fails if one hangs, lies
// about its command, loses a commit or leaves anything behind. `make soak` gives
// it a private engine and namespaces of its own.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

type options struct {
	program, scratch   string
	seed               uint64
	count, lanes, only int
	patience           time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.program, "program", "bin/parallel-cc", "the program under test")
	flag.StringVar(&o.scratch, "scratch", "", "an empty directory whose mounts reach the engine")
	flag.Uint64Var(&o.seed, "seed", 1, "decides each run's command and fault")
	flag.IntVar(&o.count, "count", 1000, "the number of runs")
	flag.IntVar(&o.lanes, "parallel", 8, "the number of runs at a time")
	flag.IntVar(&o.only, "run", 0, "make only the run with this `number`")
	flag.DurationVar(&o.patience, "patience", 4*time.Minute, "a run that takes longer has hung")
	flag.Parse()
	if err := soak(o); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak(o options) error {
	if o.count < 1 || o.lanes < 1 || o.only < 0 || flag.NArg() > 0 {
		return errors.New("-count, -parallel and -run take positive numbers, and there are no arguments")
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	r, err := newRig(o)
	if err != nil {
		return err
	}
	first, last := 1, o.count
	if o.only > 0 {
		first, last = o.only, o.only
	}
	var trials []*trial
	for number := first; number <= last; number++ {
		trials = append(trials, r.newTrial(newPlan(o.seed, number)))
	}
	started := time.Now()
	err = inParallel(ctx, o.lanes, trials, func(t *trial) error {
		if t.number%100 == 0 {
			fmt.Fprintf(os.Stderr, "run %d, after %s\n", t.number, time.Since(started).Round(time.Second))
		}
		return t.run(ctx)
	})
	if err == nil {
		err = r.audit(ctx, trials)
	}
	if err != nil {
		return err
	}
	return r.report.conclude(os.Stdout, trials, time.Since(started))
}

// inParallel does the work for each item, in order of starting, until one fails.
func inParallel[T any](ctx context.Context, lanes int, items []T, work func(T) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	queue := make(chan T, len(items))
	for _, item := range items {
		queue <- item
	}
	close(queue)
	var workers sync.WaitGroup
	for range lanes {
		workers.Go(func() {
			for item := range queue {
				if ctx.Err() != nil {
					return
				}
				if err := work(item); err != nil {
					fail(err)
				}
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}
