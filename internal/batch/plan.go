package batch

import (
	"fmt"
	"slices"
	"strings"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/run"
)

// plan says which tasks a batch has, and which of them have completed before. Making one writes nothing.
type plan struct {
	options Options
	dir     resultsDir
	// texts holds the text of each task. They come from the earlier batch if options has none.
	texts   []string
	history history
	// budget starts with what the earlier runs have spent.
	budget *budget.Pool
}

// newPlan refuses whatever it can before a sandbox is created.
func newPlan(runner run.Runner, options Options, dir resultsDir) (plan, error) {
	p := plan{options: options, dir: dir, texts: options.Tasks}
	if options.Resume {
		var err error
		p.texts, p.history, err = resume(dir, options, runner.Log)
		if err != nil {
			return plan{}, err
		}
	}
	if err := checkTasks(p.texts); err != nil {
		return plan{}, err
	}
	if err := options.checkForTasks(len(p.texts), runner.Sandboxes.Provider); err != nil {
		return plan{}, err
	}
	if !options.Resume {
		if err := dir.checkNoForeignFiles(); err != nil {
			return plan{}, err
		}
	}
	thresholds := options.Run.Config.Budget.WarningThresholds
	p.budget = budget.NewPool(options.TotalBudget, p.history.spent, thresholds, runner.Log)
	if len(p.history.completed) == len(p.texts) {
		return p, nil // With no task left to run, it does not matter that the budget may be spent.
	}
	if err := p.budget.Check(); err != nil {
		return plan{}, err
	}
	return p, nil
}

func checkTasks(texts []string) error {
	if len(texts) == 0 {
		return hint.New("no tasks were given", "give each task with --task TEXT, or one per line in --task-file FILE")
	}
	if len(texts) > MaxTasks {
		return hint.New(fmt.Sprintf("there are %d tasks, over the limit of %d", len(texts), MaxTasks),
			"split them into several batches")
	}
	for i, text := range texts {
		if strings.TrimSpace(text) == "" {
			return hint.New(taskID(i+1)+" is empty", "give the task a prompt or command, or remove it")
		}
		if err := agent.CheckPrompt(text); err != nil {
			return fmt.Errorf("%s: %w", taskID(i+1), err)
		}
	}
	return nil
}

// runOptions returns the options that the tasks share. They hide earlier results from the tasks' workspaces.
func (p plan) runOptions() run.Options {
	options := p.options.runOptions()
	options.Batch.FirstTask = p.texts[0]
	options.Config.Sandbox.Hide = slices.Concat(options.Config.Sandbox.Hide, p.dir.hidePatterns())
	return options
}

// initialResults returns each task's result before any task starts.
func (p plan) initialResults() []Result {
	results := make([]Result, len(p.texts))
	for i, text := range p.texts {
		id := taskID(i + 1)
		result, completed := p.history.completed[id]
		if !completed {
			result = Result{TaskID: id, Status: Waiting}
		}
		result.Description = text
		results[i] = result
	}
	return results
}
