//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"
)

const (
	kibibyte = 1 << 10
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// noTarget is the bound of a row that is only informative.
const noTarget = 0

// row is one line of the result table.
type row struct {
	name string
	// ours and peer are the formatted measurements of parallel-cc and of the peer. Either may be empty.
	ours, peer string
	// figure is the number that is compared with the target. It is usually the ratio of the two measurements.
	figure float64
	unit   string
	// atMost and atLeast are the target. A row sets one of them, or neither if it has no target.
	atMost, atLeast float64
}

// ratioRow returns the row whose figure is our time divided by the peer's time.
func ratioRow(name string, ours, peer time.Duration, atMost float64) row {
	return row{
		name:   name,
		ours:   milliseconds(ours),
		peer:   milliseconds(peer),
		figure: ours.Seconds() / peer.Seconds(),
		atMost: atMost,
	}
}

// memoryRow returns the row for the peak memory of parallel-cc during the measurement in the rows above it.
func memoryRow(bytes int64, atMostMiB float64) row {
	return row{name: "our memory meanwhile", figure: float64(bytes) / mebibyte, unit: " MiB", atMost: atMostMiB}
}

func (r row) target() string {
	switch {
	case r.atMost > 0:
		return fmt.Sprintf("at most %g%s", r.atMost, r.unit)
	case r.atLeast > 0:
		return fmt.Sprintf("at least %.3g%s", r.atLeast, r.unit)
	default:
		return "none"
	}
}

func (r row) meetsTarget() bool {
	switch {
	case r.atMost > 0:
		return r.figure <= r.atMost
	case r.atLeast > 0:
		return r.figure >= r.atLeast
	default:
		return true
	}
}

// checkTargets returns an error that names each row that missed its target.
func checkTargets(rows []row) error {
	var missed []error
	for _, r := range rows {
		if !r.meetsTarget() {
			missed = append(missed, fmt.Errorf("missed: %s", r.name))
		}
	}
	return errors.Join(missed...)
}

func printTable(out io.Writer, rows []row) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CASE\tOURS\tPEER\tFIGURE\tTARGET\t")
	for _, r := range rows {
		target := r.target()
		if !r.meetsTarget() {
			target += ": MISSED"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.2f%s\t%s\t\n", r.name, r.ours, r.peer, r.figure, r.unit, target)
	}
	return table.Flush()
}

func milliseconds(d time.Duration) string {
	return fmt.Sprintf("%d ms", d.Milliseconds())
}

func fractionalMilliseconds(d time.Duration) float64 {
	return d.Seconds() * 1000
}

func mebibytesPerSecond(bytes int64, elapsed time.Duration) float64 {
	return float64(bytes) / mebibyte / elapsed.Seconds()
}
