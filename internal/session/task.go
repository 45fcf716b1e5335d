package session

import (
	"slices"
	"strings"

	"parallel-cc/internal/provider"
)

// The keys of the labels that a batch gives each of its tasks.
const (
	// BatchLabel holds the id of the batch's first run.
	BatchLabel = "batch"
	// TaskLabel holds the task's number. The task's name is the batch's name, a hyphen, and this number.
	TaskLabel = "task"
)

// wasStartedBy reports whether a task was started by the batch with the given record. The task's label cannot tell,
// because a resumed batch labels its tasks with the id of its first run.
func wasStartedBy(task, batch Record) bool {
	if !batch.IsBatch() || task.PID != batch.PID {
		return false
	}
	return isTaskOf(task, batch.Name) || isTaskOf(task, batch.ID.Short())
}

// isTaskOf reports whether a run is a task of the batch with the given name or id.
func isTaskOf(run Record, batch string) bool {
	name := batchName(run)
	if name == "" {
		return false
	}
	return strings.EqualFold(name, batch) || strings.EqualFold(lastLabel(run, BatchLabel), batch)
}

// batchName returns the name of the batch that a run is a task of, or "" if the run is not a task.
func batchName(run Record) string {
	name, hasNumber := strings.CutSuffix(run.Name, "-"+lastLabel(run, TaskLabel))
	if !hasNumber || provider.ID(lastLabel(run, BatchLabel)).Validate() != nil {
		return ""
	}
	return name
}

// lastLabel returns the last value of a label, because a batch adds its own labels after the user's.
func lastLabel(run Record, key string) string {
	for _, label := range slices.Backward(run.Labels) {
		if label.Key == key {
			return label.Value
		}
	}
	return ""
}
