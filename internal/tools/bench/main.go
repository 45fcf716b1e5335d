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
	"strings"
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
		return fmt.Sprintf("at least %.3g%s", r.atLeast, r.unit), r.figure >= r.atLeast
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
	chosen, err := choose(args[1:])
	if err != nil {
		return err
	}
	r, err := newRig(args[0])
	if err != nil {
		return err
	}
	defer r.close()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "CASE\tOURS\tPEER\tFIGURE\tTARGET\t")
	var failures []error
	for _, b := range chosen {
		fmt.Fprintln(os.Stderr, "measuring:", b.name)
		rows, err := b.measure(r)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", b.name, err))
			continue
		}
		for _, row := range rows {
			target, met := row.verdict()
			if !met {
				target += ": MISSED"
				failures = append(failures, fmt.Errorf("missed: %s", row.name))
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%.2f%s\t%s\t\n", row.name, row.ours, row.peer, row.figure, row.unit, target)
		}
	}
	return errors.Join(failures...)
}

// choose returns the named cases, or all of them if none is named.
func choose(names []string) ([]benchmark, error) {
	all := benchmarks()
	if len(names) == 0 {
		return all, nil
	}
	var known []string
	for _, b := range all {
		known = append(known, b.name)
	}
	var chosen []benchmark
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q; choose from: %s", name, strings.Join(known, " "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
