//go:build linux

// Command bench measures parallel-cc beside its peers, in one run, and fails
// if a target is missed. `make bench` gives it a private engine.
//
//	bench PROGRAM [CASE...]
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
)

// row is one figure and its target.
type row struct {
	name, ours, peer string
	figure           float64
	unit             string
	// Exactly one bound is set, or none for a figure with no target.
	atMost, atLeast float64
}

func (r row) verdict() (target string, met bool) {
	switch {
	case r.atMost > 0:
		return fmt.Sprintf("at most %g%s", r.atMost, r.unit), r.figure <= r.atMost
	case r.atLeast > 0:
		return fmt.Sprintf("at least %g%s", r.atLeast, r.unit), r.figure >= r.atLeast
	}
	return "none", true
}

type benchmark struct {
	name    string
	measure func(*rig) ([]row, error)
}

func benchmarks() []benchmark {
	return []benchmark{
		{"start", startUp}, {"warm", warmStart}, {"crowd", crowdStart}, {"version", versionDelay}, {"devcontainer", devContainerStart},
		{"stdout", stdoutRate}, {"stdin", stdinRate}, {"kill", afterKill},
		{"git", gitOverhead}, {"copy", copyRate}, {"broker", brokerDelay}, {"proxy", proxyRate},
		{"exec", execDelay}, {"list", listGrowth}, {"batch", batchRate}, {"many", batchGrowth}, {"native", nativeStart}, {"pod", podStart},
	}
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errors.New("usage: bench PROGRAM [CASE...]")
	}
	if args[0] == clientRole {
		return runClient(args[1:])
	}
	r, err := newRig(args[0])
	if err != nil {
		return err
	}
	defer r.close()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "CASE\tOURS\tPEER\tFIGURE\tTARGET\t")
	var missed []error
	for _, b := range benchmarks() {
		if len(args) > 1 && !slices.Contains(args[1:], b.name) {
			continue
		}
		fmt.Fprintln(os.Stderr, "measuring:", b.name)
		rows, err := b.measure(r)
		if err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
		for _, row := range rows {
			target, met := row.verdict()
			if !met {
				target += ": MISSED"
				missed = append(missed, fmt.Errorf("missed: %s", row.name))
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%.2f%s\t%s\t\n", row.name, row.ours, row.peer, row.figure, row.unit, target)
		}
	}
	return errors.Join(missed...)
}
