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

// runBatch injects the fault into a batch of two tasks, and then resumes the batch. The audit applies the work of both
// attempts.
func runBatch(ctx context.Context, t *trial) error {
	first := newBatchAttempt(t, "a", t.plan.exitCode)
	if err := runWithFault(ctx, t, first); err != nil {
		return err
	}
	if !checkNotHung(t, first) {
		return nil
	}
	failedAsPlanned := t.plan.exitCode != 0 && first.exitCode() == exitTaskFailed
	if first.exitCode() == 0 {
		checkTasksCompleted(t, first)
	} else if !failedAsPlanned {
		checkTaskFailure(t, first)
	}

	resumed := newBatchAttempt(t, "b", 0, "--resume", "--json")
	if err := resumed.run(ctx, t); err != nil {
		return err
	}
	if !checkNotHung(t, resumed) {
		return nil
	}
	checkBatchJSON(t, resumed)
	if resumed.exitCode() == 0 {
		checkTasksCompleted(t, first, resumed)
	} else {
		checkTaskFailure(t, resumed)
	}
	return nil
}

func batchResultsDir(t *trial) string {
	return filepath.Join(t.location.checkout, fmt.Sprint("results-", t.plan.number))
}

// newBatchAttempt returns one attempt at the batch. Its first task succeeds, and its second exits with exitCode.
// --resume needs the text of each task to stay the same, so whatever differs between attempts is passed in variables.
func newBatchAttempt(t *trial, attempt string, exitCode int, flags ...string) *invocation {
	maxConcurrent := "2"
	if t.plan.variant {
		maxConcurrent = "1"
	}
	args := sandboxRunArgs(t,
		"--multi", "--exec",
		"--output-dir", batchResultsDir(t),
		"--max-concurrent", maxConcurrent,
		"--env", fmt.Sprintf("ATTEMPT=%d%s", t.plan.number, attempt),
		"--env", fmt.Sprintf("CODE=%d", exitCode),
		"--task", "sh "+jobMount+"/job.sh ${ATTEMPT}1 0 1",
		"--task", "sh "+jobMount+"/job.sh ${ATTEMPT}2 $CODE 1")
	return &invocation{
		args: append(args, flags...),
		jobs: []job{t.addJob(attempt+"1", 0), t.addJob(attempt+"2", exitCode)},
	}
}

// checkBatchJSON checks that the JSON which a batch printed agrees with its exit code.
func checkBatchJSON(t *trial, batch *invocation) {
	var document struct{ Success bool }
	err := json.Unmarshal([]byte(batch.stdout.String()), &document)
	if err != nil || document.Success != (batch.exitCode() == 0) {
		t.fail(falseSuccess, "the JSON does not agree with the exit code: %s", batch.stdout)
	}
}

// checkTasksCompleted checks a batch that has reported success. Each task must have succeeded in one of the attempts,
// and its patch must add the files that it wrote in that attempt.
func checkTasksCompleted(t *trial, attempts ...*invocation) {
	for i := range attempts[0].jobs {
		// A missing patch is treated as an empty one.
		patch, _ := os.ReadFile(filepath.Join(batchResultsDir(t), fmt.Sprint("task-", i+1), "changes.patch"))
		completed := slices.ContainsFunc(attempts, func(attempt *invocation) bool {
			journal := attempt.jobs[i].readJournal()
			return journal.exitedWith(0) && patchAddsFiles(string(patch), journal.files)
		})
		if !completed {
			t.fail(falseSuccess, "the batch succeeded, but task %d did not, or its patch lacks its files", i+1)
		}
	}
}

func patchAddsFiles(patch string, names []string) bool {
	withoutPlusSigns := strings.ReplaceAll(patch, "\n+", "\n")
	for _, name := range names {
		if !strings.Contains(withoutPlusSigns, expectedContent(name)) {
			return false
		}
	}
	return true
}
