//go:build linux

// Command soak injects faults into many runs of parallel-cc. It fails if a run hangs, reports a wrong result, loses
// work or leaves anything behind. Run it with `make soak`, which starts a private engine in new mount and network
// namespaces. docs/contributing/soak.md describes the scenarios, faults and checks.
//
// The soak has three steps:
//
//  1. The planner derives a scenario and a fault for each trial from the seed (planner.go).
//  2. The trials run in parallel (schedule.go). Each runs its scenario (scenario.go), injects its fault into one
//     command (inject.go), and checks what that command reported (check.go).
//  3. The audit recovers all pending changes, and looks for lost work and leftovers (audit.go).
//
// A trial may start parallel-cc several times. The flags and the output call a whole trial a "run".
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

// options holds the values of the flags.
type options struct {
	program    string
	scratchDir string
	seed       uint64
	count      int
	parallel   int
	onlyTrial  int
	scenarios  string
	fault      string
	timeout    time.Duration
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func parseFlags() (options, error) {
	var opts options
	flag.StringVar(&opts.program, "program", "bin/parallel-cc", "the program under test")
	flag.StringVar(&opts.scratchDir, "scratch", "", "an empty directory whose mounts propagate to the engine")
	flag.Uint64Var(&opts.seed, "seed", 1, "the seed that decides each run's scenario and fault")
	flag.IntVar(&opts.count, "count", 2000, "the number of runs that must have a fault injected")
	flag.IntVar(&opts.parallel, "parallel", 8, "the number of runs at a time")
	flag.IntVar(&opts.onlyTrial, "run", 0, "make only the run with this `number`")
	flag.StringVar(&opts.scenarios, "scenario", "", "use only these scenarios, in turn: `name,...`")
	flag.StringVar(&opts.fault, "fault", "", "use only the fault with this `name`")
	flag.DurationVar(&opts.timeout, "timeout", 4*time.Minute, "the time after which a command counts as hung")
	flag.Parse()
	if opts.count < 1 || opts.parallel < 1 || opts.onlyTrial < 0 || flag.NArg() > 0 {
		return options{}, errors.New("-count, -parallel and -run take positive numbers, and there are no arguments")
	}
	return opts, nil
}

func run() error {
	opts, err := parseFlags()
	if err != nil {
		return err
	}
	planner, err := newPlanner(opts)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	h, err := newHarness(ctx, opts)
	if err != nil {
		return err
	}

	started := time.Now()
	s := &scheduler{harness: h, planner: planner, opts: opts, abort: abort}
	trials, err := s.run(ctx)
	if err != nil {
		return err
	}
	a := &auditor{harness: h, trials: trials, parallel: opts.parallel}
	if err := a.run(ctx); err != nil {
		return err
	}
	if err := printSummary(os.Stdout, trials, h.report, &a.recovered); err != nil {
		return err
	}

	failures := h.report.total()
	fmt.Printf("seed %d: %d runs, %d of them with an injected fault, in %s; %d failures\n",
		opts.seed, len(trials), countInjected(trials), time.Since(started).Round(time.Second), failures)
	if failures > 0 {
		return fmt.Errorf("failed; repeat one run with: make soak SOAKFLAGS='-seed %d -run NUMBER'", opts.seed)
	}
	return nil
}
