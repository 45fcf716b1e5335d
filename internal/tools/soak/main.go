//go:build linux

// Command soak disturbs many runs of parallel-cc, and fails if one hangs, lies
// about its command, loses work or leaves anything behind. `make soak` gives it
// a private engine and namespaces of its own.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

type options struct {
	program, scratch   string
	scenarios, fault   string
	seed               uint64
	count, lanes, only int
	patience           time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.program, "program", "bin/parallel-cc", "the program under test")
	flag.StringVar(&o.scratch, "scratch", "", "an empty directory whose mounts reach the engine")
	flag.Uint64Var(&o.seed, "seed", 1, "decides each run's scenario and fault")
	flag.IntVar(&o.count, "count", 2000, "the number of runs whose fault must strike")
	flag.IntVar(&o.lanes, "parallel", 8, "the number of runs at a time")
	flag.IntVar(&o.only, "run", 0, "make only the run with this `number`")
	flag.StringVar(&o.scenarios, "scenario", "", "only these scenarios, in turn: `name,...`")
	flag.StringVar(&o.fault, "fault", "", "only the fault of this `name`")
	flag.DurationVar(&o.patience, "patience", 4*time.Minute, "a command that takes longer has hung")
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
	plans, err := newPlanner(o)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r, err := newRig(ctx, o)
	if err != nil {
		return err
	}
	started := time.Now()
	trials, err := r.makeRuns(ctx, abort, plans)
	if err != nil {
		return err
	}
	if err := r.audit(ctx, trials); err != nil {
		return err
	}
	if err := summarize(os.Stdout, trials, r.report); err != nil {
		return err
	}
	failures := r.report.failureCount()
	fmt.Printf("seed %d: %d runs, %d of them struck by their fault, in %s; %d failures\n",
		o.seed, len(trials), len(those(trials, (*trial).struck)), time.Since(started).Round(time.Second), failures)
	if failures > 0 {
		return fmt.Errorf("failed; repeat one run with: make soak SOAKFLAGS='-seed %d -run NUMBER'", o.seed)
	}
	return nil
}
