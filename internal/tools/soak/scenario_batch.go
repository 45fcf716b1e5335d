//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// runBatch disturbs a batch of two tasks, and then resumes it. The audit applies the work of both attempts.
func runBatch(ctx context.Context, t *trial) error {
	victim := t.batch("a", t.code)
	if err := t.disturb(ctx, victim); err != nil {
		return err
	}
	if t.hasHung(victim) {
		return nil
	}
	switch {
	case victim.code() == 0:
		t.checkCompleted(victim)
	case victim.code() != 1 || t.code == 0:
		t.judgeTask(victim)
	}

	resumed := t.batch("b", 0, "--resume", "--json")
	if err := t.complete(ctx, resumed); err != nil {
		return err
	}
	if t.hasHung(resumed) {
		return nil
	}
	var document struct{ Success bool }
	if err := json.Unmarshal(resumed.stdout.text.Bytes(), &document); err != nil || document.Success != (resumed.code() == 0) {
		t.fail(falseSuccess, "the JSON does not agree with the exit code: %s", &resumed.stdout.text)
	}
	if resumed.code() == 0 {
		t.checkCompleted(victim, resumed)
	} else {
		t.judgeTask(resumed)
	}
	return nil
}

func (t *trial) resultsDir() string {
	return filepath.Join(t.checkout, fmt.Sprint("results-", t.number))
}

// batch is one attempt, whose second task exits with code. The text of a task
// must not change between attempts, so what differs is passed in variables.
func (t *trial) batch(attempt string, code int, flags ...string) *invocation {
	concurrent := "2"
	if t.variant {
		concurrent = "1"
	}
	args := t.runArgs("--multi", "--exec", "--output-dir", t.resultsDir(), "--max-concurrent", concurrent,
		"--env", fmt.Sprint("ATTEMPT=", t.number, attempt), "--env", fmt.Sprint("CODE=", code),
		"--task", "sh "+jobMount+"/job.sh ${ATTEMPT}1 0 1", "--task", "sh "+jobMount+"/job.sh ${ATTEMPT}2 $CODE 1")
	return &invocation{args: append(args, flags...), jobs: []job{t.newJob(attempt+"1", 0), t.newJob(attempt+"2", code)}}
}

// checkCompleted checks a batch that has succeeded: each task did in some attempt, and its patch has that attempt's files.
func (t *trial) checkCompleted(attempts ...*invocation) {
	for i := range attempts[0].jobs {
		patch, _ := os.ReadFile(filepath.Join(t.resultsDir(), fmt.Sprint("task-", i+1), "changes.patch")) // an absent one holds nothing
		completed := slices.ContainsFunc(attempts, func(in *invocation) bool {
			seen := in.jobs[i].journal()
			return seen.exitedWith(0) && addsAll(string(patch), seen.files)
		})
		if !completed {
			t.fail(falseSuccess, "the batch succeeded, but task %d did not, or its patch lacks its files", i+1)
		}
	}
}

func addsAll(patch string, files []string) bool {
	for _, name := range files {
		if !strings.Contains(strings.ReplaceAll(patch, "\n+", "\n"), fileContent(name)) {
			return false
		}
	}
	return true
}
