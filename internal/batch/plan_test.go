package batch

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace"
)

// storeBatch writes the results of a batch of prompts, which has one task for each attempt.
func storeBatch(t *testing.T, dir resultsDir, attempts ...metadata) record {
	t.Helper()
	stored := record{Version: recordVersion, ID: provider.NewID(), SpentOnIncomplete: 8}
	for _, attempt := range attempts {
		stored.Tasks = append(stored.Tasks, attempt.Prompt)
	}
	Must(t, dir.prepare(stored, history{}, &testLog{}))
	for i, attempt := range attempts {
		attempt.TaskID = taskID(i + 1)
		_, err := dir.createTaskDir(attempt.TaskID)
		Must(t, err)
		Must(t, dir.writeMetadata(attempt))
	}
	return stored
}

func planFor(dir resultsDir, options Options) (plan, error) {
	return newPlan(run.Runner{Log: &testLog{}}, options, dir)
}

func TestResumeSkipsOnlyCompletedTasksAndCountsAllCosts(t *testing.T) {
	t.Parallel()
	dir := newTestDir(t)
	stored := storeBatch(t, dir,
		metadata{Prompt: "a", State: Completed, Cost: 1, Files: 3, Duration: 7, Details: Details{Branch: "fix"}},
		metadata{Prompt: "b", State: timedOut, Cost: 2},
		runningMetadata("", "c", "killed-session"),
		metadata{Prompt: "d", State: Completed})
	patch := filepath.Join(dir.taskDir("task-1"), workspace.PatchFile)
	Write(t, patch, "a patch")
	Write(t, filepath.Join(dir.taskDir("task-4"), metadataName), "{damaged")
	now := time.Now().UTC()
	Write(t, filepath.Join(dir.state.SpendDir(), now.Format("2006-01")+".jsonl"),
		`{"version":1,"at":`+JSON(now)+`,"session":"killed-session","usd":4}`+"\n")

	p, err := planFor(dir, Options{Resume: true})
	Must(t, err)
	Equal(t, "the batch's id", p.history.batchID, stored.ID)
	Equal(t, "the cost so far", p.budget.Spent(), 15)
	Equal(t, "the cost of incomplete attempts", p.history.spentOnIncomplete, 14)
	Equal(t, "the results", JSON(p.initialResults()), JSON([]Result{
		{
			TaskID: "task-1", Description: "a", Status: Completed, Duration: 7, Files: 3, Cost: 1, Earlier: true,
			OutputPath: dir.taskDir("task-1"), PatchPath: patch, Details: Details{Branch: "fix"},
		},
		{TaskID: "task-2", Description: "b", Status: Waiting},
		{TaskID: "task-3", Description: "c", Status: Waiting},
		{TaskID: "task-4", Description: "d", Status: Waiting},
	}))
}

func TestResumeRules(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options Options
		wantErr string
	}{
		"a new task at the end":    {options: Options{Tasks: []string{"a", "b", "c", "d"}}},
		"a failed task reworded":   {options: Options{Tasks: []string{"a", "b", "other"}}},
		"a completed task changed": {Options{Tasks: []string{"a", "other", "c"}}, "task-2 of the batch"},
		"a completed task dropped": {Options{Tasks: []string{"a"}}, "task-2 of the batch"},
		"commands for prompts":     {Options{Exec: true}, "are prompts"},
		"budget spent":             {Options{TotalBudget: 8}, "total budget"},
		"budget spent, none to do": {options: Options{Tasks: []string{"a", "b"}, TotalBudget: 8}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := newTestDir(t)
			storeBatch(t, dir,
				metadata{Prompt: "a", State: Completed},
				metadata{Prompt: "b", State: Completed},
				metadata{Prompt: "c", State: Failed})
			c.options.Resume = true
			_, err := planFor(dir, c.options)
			expectError(t, err, c.wantErr)
		})
	}
}

func TestResumeChecksTheRecord(t *testing.T) {
	t.Parallel()
	for content, wantErr := range map[string]string{
		`{`:                       "is damaged",
		`{"version":1}`:           "no valid version or batch ID",
		`{"version":2,"tasks":7}`: "a newer version of parallel-cc",
		JSON(record{Version: 1, ID: provider.NewID(), Exec: true}): "are commands",
	} {
		dir := newTestDir(t)
		Write(t, dir.join(recordName), content)
		_, err := planFor(dir, Options{Resume: true})
		expectError(t, err, wantErr)
	}
}

func TestResumeWithoutABatchNeedsTasksAndCreatesNothing(t *testing.T) {
	t.Parallel()
	dir := newTestDir(t)
	_, err := planFor(dir, Options{Resume: true})
	expectError(t, err, "there is no batch to resume")
	p, err := planFor(dir, Options{Resume: true, Tasks: []string{"a"}})
	Must(t, err)
	Equal(t, "whether the batch is resumed", p.history.isResumed(), false)
	Equal(t, "the checkout", listDir(t, dir.checkout), "")
}

func TestPlanRefusesBadTasks(t *testing.T) {
	t.Parallel()
	for wantErr, tasks := range map[string][]string{
		"no tasks were given":    nil,
		"task-2 is empty":        {"a", " "},
		"task-1: the prompt has": {strings.Repeat("a", agent.MaxPrompt+1)},
		"there are 10001 tasks":  make([]string, MaxTasks+1),
	} {
		_, err := planFor(newTestDir(t), Options{Tasks: tasks})
		expectError(t, err, wantErr)
	}
}
