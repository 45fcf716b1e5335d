package batch

import (
	"os"
	"strconv"
	"sync"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/signals"
)

func taskID(number int) string { return taskPrefix + strconv.Itoa(number) }

// sandboxName returns the name of a task's sandbox.
func sandboxName(batchName string, number int) string { return batchName + "-" + strconv.Itoa(number) }

// task holds the state of one task. It is safe for concurrent use.
type task struct {
	// number counts from 1.
	number int
	text   string

	mu     sync.Mutex
	result Result
	// attempt is set from begin until end.
	attempt *attempt
	// latestLine is the last line of the task's output or progress.
	latestLine string
}

// attempt is what a task has while it is under way. Its fields never change.
type attempt struct {
	started time.Time
	// share is the task's part of the total budget.
	share *budget.Share
	// signals carries the batch's requests to end the task.
	signals *signals.Source
}

func newTasks(initial []Result) []*task {
	tasks := make([]*task, len(initial))
	for i, result := range initial {
		tasks[i] = &task{number: i + 1, text: result.Description, result: result}
	}
	return tasks
}

func (t *task) id() string { return taskID(t.number) }

// begin marks the task as Starting.
func (t *task) begin(share *budget.Share) attempt {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.result.Status = Starting
	t.attempt = &attempt{started: time.Now(), share: share, signals: signals.NewRelay()}
	return *t.attempt
}

func (t *task) markRunning() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.result.Status = Running
}

func (t *task) setLatestLine(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.latestLine = line
}

// signal does nothing unless the task is under way.
func (t *task) signal(sig os.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.attempt != nil {
		t.attempt.signals.Send(sig)
	}
}

// end stores the task's final result.
func (t *task) end(result Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.result = result
	t.attempt = nil
}

// cancel ends a task that has had no sandbox.
func (t *task) cancel(reason error) {
	t.end(Result{TaskID: t.id(), Description: t.text}.cancelled(reason))
}

// snapshot returns the task's result. For a task that is under way, it has the duration and the cost so far.
func (t *task) snapshot() Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	result := t.result
	if t.attempt != nil {
		result.Duration = time.Since(t.attempt.started).Milliseconds()
		result.Cost = t.attempt.share.Own()
		result.latestLine = t.latestLine
	}
	return result
}

// snapshotAll returns the result of each task, with secrets masked.
func snapshotAll(tasks []*task, masker *secret.Masker) []Result {
	results := make([]Result, len(tasks))
	for i, t := range tasks {
		results[i] = t.snapshot().masked(masker)
	}
	return results
}
