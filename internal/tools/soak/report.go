//go:build linux

package main

import (
	"fmt"
	"io"
	"strings"
	"sync"
)

// failureKind is the name of a check that failed. docs/contributing/soak.md says what each one means.
type failureKind string

const (
	hang              failureKind = "hang"
	falseSuccess      failureKind = "false success"
	wrongExit         failureKind = "wrong exit"
	lostWrite         failureKind = "lost write"
	lostCommit        failureKind = "lost commit"
	failedCommand     failureKind = "failed command"
	failedRemedy      failureKind = "failed remedy"
	damagedCheckout   failureKind = "damaged checkout"
	leftoverContainer failureKind = "leftover container"
	leftoverNetwork   failureKind = "leftover network"
	leftoverVolume    failureKind = "leftover volume"
	leftoverProcess   failureKind = "leftover process"
	leftoverFile      failureKind = "leftover file"
)

func allFailureKinds() []failureKind {
	return []failureKind{
		hang, falseSuccess, wrongExit, lostWrite, lostCommit, failedCommand, failedRemedy, damagedCheckout,
		leftoverContainer, leftoverNetwork, leftoverVolume, leftoverProcess, leftoverFile,
	}
}

// report prints failures as they are found, and counts them. It is safe for concurrent use.
type report struct {
	out  io.Writer
	seed uint64

	mu     sync.Mutex
	counts map[failureKind]int
	// printed holds the transcripts that have been printed, so that a further failure does not repeat one.
	printed map[string]bool
}

func newReport(out io.Writer, seed uint64) *report {
	return &report{out: out, seed: seed, counts: map[failureKind]int{}, printed: map[string]bool{}}
}

// fail records a failure, and prints it with the plan and transcript of each trial that may have caused it. There are
// no suspects if the failure cannot be traced to a trial.
func (r *report) fail(kind failureKind, suspects []*trial, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[kind]++
	fmt.Fprintf(r.out, "FAIL %s, seed %d: %s\n", kind, r.seed, strings.TrimSpace(fmt.Sprintf(format, args...)))
	for _, t := range suspects {
		fmt.Fprintf(r.out, "  run %d (%s)\n", t.plan.number, t.plan)
		text := t.transcript.String()
		if !r.printed[text] {
			printTranscript(r.out, text)
			r.printed[text] = true
		}
	}
}

func (r *report) count(kind failureKind) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counts[kind]
}

func (r *report) total() int {
	total := 0
	for _, kind := range allFailureKinds() {
		total += r.count(kind)
	}
	return total
}

// printTranscript prints a transcript without its blank lines and without the jobs' own output.
func printTranscript(out io.Writer, text string) {
	jobOutput := matchWhole(`(\[task-\d\] )?(\d+|soak: \w+)`)
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && !jobOutput.MatchString(line) {
			fmt.Fprintln(out, "    "+line)
		}
	}
}
