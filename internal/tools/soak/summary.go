//go:build linux

package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// summarize prints the counts by scenario, by fault, by stage of the start-up and by check.
func summarize(out io.Writer, trials []*trial, r *report) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	printHeading(table, "SCENARIO")
	for _, s := range scenarios() {
		for _, workspace := range []string{"bind", "copy"} {
			printRow(table, s.name+", "+workspace, those(trials, func(t *trial) bool { return t.scenario.name == s.name && t.workspace() == workspace }))
		}
	}
	printHeading(table, "\nFAULT")
	for _, share := range faultShares() {
		printRow(table, string(share.fault), those(trials, func(t *trial) bool { return t.fault == share.fault }))
	}
	printRow(table, "all", trials)

	fmt.Fprintln(table, "\nKILL BY STAGE\tSTRUCK")
	staged := those(trials, func(t *trial) bool { return t.fault == killByStage })
	for _, stage := range stages() {
		fmt.Fprintf(table, "%s\t%d\n", stage.name, struckIn(staged, stage, slices.Concat(stages(), phases()[1:])))
	}
	fmt.Fprintln(table, "\nCHECK\tFAILURES")
	for _, c := range checks() {
		fmt.Fprintf(table, "%s\t%d\n", c, r.failures[c])
	}
	fmt.Fprintf(table, "\n%d runs met an engine restart. %d pending runs were applied, and %d of %d parked refs taken by the printed command.\n",
		len(those(trials, func(t *trial) bool { return t.metRestart })), r.applied.Load(), r.taken.Load(), r.parked.Load())
	return table.Flush()
}

func printHeading(table io.Writer, name string) {
	fmt.Fprint(table, name, "\tRUNS\tSTRUCK")
	for _, phase := range phases() {
		fmt.Fprint(table, "\tIN ", strings.ToUpper(phase.name))
	}
	fmt.Fprintln(table, "\tWRITES\tCOMMITS")
}

func printRow(table io.Writer, name string, trials []*trial) {
	if len(trials) == 0 {
		return
	}
	fmt.Fprintf(table, "%s\t%d\t%d", name, len(trials), len(those(trials, (*trial).struck)))
	for _, phase := range phases() {
		fmt.Fprintf(table, "\t%d", struckIn(trials, phase, phases()))
	}
	var writes, commits int
	for _, t := range trials {
		for _, j := range t.jobs {
			seen := j.journal()
			writes += len(seen.files)
			commits += len(seen.commits)
		}
	}
	fmt.Fprintf(table, "\t%d\t%d\n", writes, commits)
}

// struckIn counts by when the fault came, which is not always when it was planned.
func struckIn(trials []*trial, w window, among []window) int {
	return len(those(trials, func(t *trial) bool { return t.struck() && t.timeline.windowAt(t.struckAt, among) == w }))
}

func those(trials []*trial, match func(*trial) bool) []*trial {
	return slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return !match(t) })
}
