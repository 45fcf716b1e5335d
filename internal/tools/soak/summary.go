//go:build linux

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// printSummary prints the counts by scenario, by fault, by stage of start-up and by check.
func printSummary(out io.Writer, trials []*trial, r *report, recovered *recoveryCounts) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	printByScenario(table, trials)
	printByFault(table, trials)
	printByStage(table, trials)
	printByCheck(table, r)

	sawRestart := filterTrials(trials, func(t *trial) bool { return t.sawRestart })
	fmt.Fprintf(table, "\n%d runs met an engine restart. ", len(sawRestart))
	fmt.Fprintf(table, "%d pending runs were applied, and %d of %d pending refs recovered by the printed command.\n",
		recovered.appliedRuns.Load(), recovered.recoveredRefs.Load(), recovered.pendingRefs.Load())
	return table.Flush()
}

func printByScenario(table io.Writer, trials []*trial) {
	printCountsHeading(table, "SCENARIO")
	for _, s := range allScenarios() {
		for _, mode := range []string{"bind", "copy"} {
			matching := filterTrials(trials, func(t *trial) bool {
				return t.plan.scenario.name == s.name && t.plan.workspaceMode() == mode
			})
			printCounts(table, s.name+", "+mode, matching)
		}
	}
}

func printByFault(table io.Writer, trials []*trial) {
	printCountsHeading(table, "\nFAULT")
	for _, f := range allFaults() {
		printCounts(table, string(f.fault), withFault(trials, f.fault))
	}
	printCounts(table, "all", trials)
}

func printByStage(table io.Writer, trials []*trial) {
	fmt.Fprintln(table, "\nKILL BY STAGE\tINJECTED")
	killed := withFault(trials, faultKillByStage)
	// The later phases are included, so that a kill that came after start-up is not counted in the last stage.
	windows := slices.Concat(startupStages(), phases()[1:])
	for _, stage := range startupStages() {
		fmt.Fprintf(table, "%s\t%d\n", stage.name, countInjectedIn(killed, stage, windows))
	}
}

func printByCheck(table io.Writer, r *report) {
	fmt.Fprintln(table, "\nCHECK\tFAILURES")
	for _, kind := range allFailureKinds() {
		fmt.Fprintf(table, "%s\t%d\n", kind, r.count(kind))
	}
}

func printCountsHeading(table io.Writer, title string) {
	fmt.Fprint(table, title, "\tRUNS\tINJECTED")
	for _, phase := range phases() {
		fmt.Fprint(table, "\tIN ", strings.ToUpper(phase.name))
	}
	fmt.Fprintln(table, "\tWRITES\tCOMMITS")
}

// printCounts prints one row below the heading of printCountsHeading, unless there are no trials.
func printCounts(table io.Writer, name string, trials []*trial) {
	if len(trials) == 0 {
		return
	}
	fmt.Fprintf(table, "%s\t%d\t%d", name, len(trials), countInjected(trials))
	for _, phase := range phases() {
		fmt.Fprintf(table, "\t%d", countInjectedIn(trials, phase, phases()))
	}
	writes, commits := countWork(trials)
	fmt.Fprintf(table, "\t%d\t%d\n", writes, commits)
}

func withFault(trials []*trial, f fault) []*trial {
	return filterTrials(trials, func(t *trial) bool { return t.plan.fault == f })
}

// countInjectedIn counts the trials whose fault was injected during w, which is one of the consecutive windows. It uses
// the actual moment, which is not always in the planned window.
func countInjectedIn(trials []*trial, w window, windows []window) int {
	count := 0
	for _, t := range trials {
		if t.injected() && t.timeline.windowAt(t.injectedAt, windows) == w {
			count++
		}
	}
	return count
}

// countWork counts the files that the trials' jobs wrote, and the commits that they made.
func countWork(trials []*trial) (writes, commits int) {
	for _, t := range trials {
		for _, j := range t.jobs {
			journal := j.readJournal()
			writes += len(journal.files)
			commits += len(journal.commits)
		}
	}
	return writes, commits
}
