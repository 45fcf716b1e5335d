//go:build linux

// Command bench measures parallel-cc and comparable tools (its peers) side by side, and fails if parallel-cc misses a
// target. Run it with `make bench`, which starts a private engine. docs/performance.md describes the cases.
//
//	bench PROGRAM [CASE...]
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// benchmark is one case that can be named on the command line.
type benchmark struct {
	name    string
	measure func(*rig) ([]row, error)
}

func allBenchmarks() []benchmark {
	return []benchmark{
		{"start", measureColdStart},
		{"warm", measureWarmStart},
		{"make", measureParallelMake},
		{"crowd", measureConcurrentStarts},
		{"version", measureVersion},
		{"devcontainer", measureDevContainer},
		{"stdout", measureStdout},
		{"stdin", measureStdin},
		{"kill", measureRemovalAfterKill},
		{"git", measureGitOverhead},
		{"copy", measureCopy},
		{"broker", measureBroker},
		{"proxy", measureProxy},
		{"lookup", measureLookup},
		{"exec", measureExec},
		{"list", measureList},
		{"batch", measureBatch},
		{"many", measureLargeBatch},
		{"native", measureNativeStart},
		{"native-image", measureNativeImageStart},
		{"pod", measurePodStart},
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
	if args[0] == clientFlag {
		return clientMain(args[1:])
	}
	benchmarks, err := selectBenchmarks(args[1:])
	if err != nil {
		return err
	}
	r, err := newRig(args[0])
	if err != nil {
		return err
	}
	defer r.close()
	return runBenchmarks(r, benchmarks)
}

// selectBenchmarks returns the named cases, or every case if there are no names.
func selectBenchmarks(names []string) ([]benchmark, error) {
	all := allBenchmarks()
	if len(names) == 0 {
		return all, nil
	}
	var known []string
	for _, b := range all {
		known = append(known, b.name)
	}
	var selected []benchmark
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q; choose from: %s", name, strings.Join(known, " "))
		}
		selected = append(selected, all[i])
	}
	return selected, nil
}

// runBenchmarks measures each case and prints one table. It goes on after a failure, so that one broken case does not
// cost the results of the others.
func runBenchmarks(r *rig, benchmarks []benchmark) error {
	var results []row
	var failures []error
	for _, b := range benchmarks {
		fmt.Fprintln(os.Stderr, "measuring:", b.name)
		rows, err := b.measure(r)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", b.name, err))
			continue
		}
		results = append(results, rows...)
		failures = append(failures, checkTargets(rows))
	}
	failures = append(failures, printTable(os.Stdout, results))
	return errors.Join(failures...)
}
