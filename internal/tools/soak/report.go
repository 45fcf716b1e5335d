//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
)

// check names a way to fail.
type check string

const (
	hang            check = "hang"
	falseSuccess    check = "false success"
	wrongExit       check = "wrong exit"
	lostWrite       check = "lost write"
	lostCommit      check = "lost commit"
	failedCommand   check = "failed command"
	failedRemedy    check = "failed remedy"
	damagedCheckout check = "damaged checkout"
	leftContainer   check = "leftover container"
	leftNetwork     check = "leftover network"
	leftVolume      check = "leftover volume"
	leftProcess     check = "leftover process"
	leftFile        check = "leftover file"
)

func checks() []check {
	return []check{
		hang, falseSuccess, wrongExit, lostWrite, lostCommit, failedCommand, failedRemedy, damagedCheckout,
		leftContainer, leftNetwork, leftVolume, leftProcess, leftFile,
	}
}

// report prints failures as they are found, and counts them.
type report struct {
	seed uint64
	// applied counts the pending runs, parked the parked refs, and taken those of them whose printed command was run.
	applied, parked, taken atomic.Int64

	mu       sync.Mutex
	failures map[check]int
	// shown holds the transcripts that have been printed.
	shown map[string]bool
}

func newReport(seed uint64) *report {
	return &report{seed: seed, failures: map[check]int{}, shown: map[string]bool{}}
}

// fail blames the suspects, of which there are none if nothing leads back to a run.
func (r *report) fail(broken check, suspects []*trial, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures[broken]++
	fmt.Fprintf(os.Stderr, "FAIL %s, seed %d: %s\n", broken, r.seed, strings.TrimSpace(fmt.Sprintf(format, args...)))
	for _, t := range suspects {
		fmt.Fprintf(os.Stderr, "  run %d (%s)\n", t.number, t.plan)
		transcript := t.transcript()
		if !r.shown[transcript] {
			printTranscript(os.Stderr, transcript)
		}
		r.shown[transcript] = true
	}
}

// printTranscript leaves out the jobs' own output.
func printTranscript(out io.Writer, transcript string) {
	isOutput := anyOf(`(\[task-\d\] )?(\d+|soak: \w+)`, ``)
	for line := range strings.Lines(transcript) {
		line = strings.TrimSpace(line)
		if !isOutput(line) {
			fmt.Fprintln(out, "    "+line)
		}
	}
}

func (r *report) failureCount() (count int) {
	for _, n := range r.failures {
		count += n
	}
	return count
}
