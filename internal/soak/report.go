//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
)

// check names a way to fail.
type check string

const (
	hang            check = "hang"
	falseSuccess    check = "false success"
	wrongExit       check = "wrong exit"
	lostCommit      check = "lost commit"
	failedSweep     check = "failed sweep"
	failedRemedy    check = "failed remedy"
	leftContainer   check = "leftover container"
	leftNetwork     check = "leftover network"
	leftVolume      check = "leftover volume"
	leftProcess     check = "leftover process"
	leftFile        check = "leftover file"
	damagedCheckout check = "damaged checkout"
)

// report prints failures as they are found, and the totals at the end.
type report struct {
	seed uint64

	mu                 sync.Mutex
	failures, remedies int
}

// fail blames the suspects, of which there are none if nothing leads back to a run.
func (r *report) fail(broken check, suspects []*trial, format string, args ...any) {
	text := fmt.Sprintf("FAIL %s, seed %d: %s\n", broken, r.seed, strings.TrimSpace(fmt.Sprintf(format, args...)))
	for _, t := range suspects {
		end := fmt.Sprint("exit ", t.status.ExitStatus())
		if t.status.Signaled() {
			end = t.status.Signal().String()
		}
		text += fmt.Sprintf("  run %d (%s): %s\n", t.number, t.plan, end)
		for line := range strings.Lines(t.said) {
			text += "    " + strings.TrimSpace(line) + "\n"
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures++
	fmt.Fprint(os.Stderr, text)
}

func (r *report) countRemedy() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.remedies++
}

func (r *report) conclude(out io.Writer, trials []*trial, took time.Duration) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FAULT\tRUNS\tIN START-UP\tIN COMMAND\tIN TEAR-DOWN\tCOMMITS\tOWN EXIT CODE")
	for _, s := range append(mix(), share{fault: restart}) {
		var runs, commits, own int
		var struck [phases]int
		for _, t := range trials {
			if t.fault != s.fault {
				continue
			}
			if runs++; t.struck {
				struck[t.phase]++
			}
			if t.commit != "" {
				commits++
			}
			if t.status.ExitStatus() == t.code {
				own++
			}
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\n", s.fault, runs, struck[startUp], struck[command], struck[tearDown], commits, own)
	}
	err := table.Flush()
	fmt.Fprintf(out, "seed %d: %d runs in %s, %d printed commands followed, %d failures\n", r.seed, len(trials), took.Round(time.Second), r.remedies, r.failures)
	if r.failures > 0 {
		return errors.Join(err, fmt.Errorf("failed; repeat one run with: make soak SOAKFLAGS='-seed %d -run NUMBER'", r.seed))
	}
	return err
}
