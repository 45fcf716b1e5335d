package batch

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
)

// history is what the earlier runs of a resumed batch have done. The zero value is that of a new batch.
type history struct {
	// batchID is the session of the batch's first run.
	batchID provider.ID
	// spent is the cost of all earlier attempts at any task.
	spent float64
	// spentOnIncomplete is the part of spent that went on attempts that did not complete.
	spentOnIncomplete float64
	// completed is keyed by task id. Its results have no description.
	completed map[string]Result
}

func (h history) isResumed() bool { return h.batchID != "" }

// resume reads the batch in dir, and returns the texts of the tasks and their history. If dir has no batch, the tasks
// in options start a new one.
func resume(dir resultsDir, options Options, log run.Log) ([]string, history, error) {
	stored, err := dir.readRecord()
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(options.Tasks) == 0:
		return nil, history{}, hint.New("there is no batch to resume in "+dir.path,
			"name its directory with --output-dir, or give the tasks")
	case errors.Is(err, fs.ErrNotExist):
		log.Infof("there is no batch to resume in %s, so all tasks will run", dir.path)
		return options.Tasks, history{}, dir.checkNoForeignFiles()
	case err != nil:
		return nil, history{}, err
	case stored.Exec && !options.Exec:
		return nil, history{}, hint.New("the tasks of the batch in "+dir.path+" are commands",
			"add --exec, and any other flags that the batch was started with")
	case !stored.Exec && options.Exec:
		return nil, history{}, hint.New("the tasks of the batch in "+dir.path+" are prompts", "remove --exec")
	}
	texts := options.Tasks
	if len(texts) == 0 {
		texts = stored.Tasks
	}
	past, err := readHistory(dir, stored, texts)
	return texts, past, err
}

// readHistory reads how each task of a stored batch ended. A completed task must have the same place in texts, because
// its number is all that connects it to its results.
func readHistory(dir resultsDir, stored record, texts []string) (history, error) {
	past := history{
		batchID:           stored.ID,
		spent:             stored.SpentOnIncomplete,
		spentOnIncomplete: stored.SpentOnIncomplete,
		completed:         map[string]Result{},
	}
	ledger := budget.Ledger{Dir: dir.state.SpendDir()}
	for i := range min(len(stored.Tasks), MaxTasks) {
		id := taskID(i + 1)
		attempt, _ := dir.readMetadata(id) // A task without readable metadata is run again.
		if attempt.State == Running {
			// The batch was killed during this attempt, so only the ledger has its cost.
			attempt.Cost = ledger.CostOf(string(attempt.SessionID), time.Now())
		}
		past.spent += attempt.Cost
		if attempt.State != Completed {
			past.spentOnIncomplete += attempt.Cost
			continue
		}
		if i >= len(texts) || texts[i] != stored.Tasks[i] {
			return history{}, hint.New(
				fmt.Sprintf("%s of the batch in %s has completed, but %[1]s is now different or missing", id, dir.path),
				"keep completed tasks in the same order and add new ones at the end, or remove --resume")
		}
		past.completed[id] = earlierResult(dir, id, attempt)
	}
	return past, nil
}

func earlierResult(dir resultsDir, id string, attempt metadata) Result {
	return Result{
		TaskID:     id,
		Status:     Completed,
		Duration:   attempt.Duration,
		Files:      attempt.Files,
		OutputPath: dir.taskDir(id),
		Cost:       attempt.Cost,
		Details:    attempt.Details,
		PatchPath:  dir.findPatch(id),
		Earlier:    true,
	}
}
