package batch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/deliver"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
)

// checkRequest refuses what cannot hold for each of several tasks.
func (b *batch) checkRequest() error {
	request := b.runOptions()
	for _, rule := range request.Config.Sandbox.Publish {
		if !rule.Preferred && rule.Host != 0 && min(b.MaxConcurrent, len(b.Tasks)) > 1 {
			return hint.New(fmt.Sprintf("several tasks cannot each have the port %d of this machine", rule.Host), fmt.Sprintf("write --publish %d, and each gets a free one", rule.Port))
		}
	}
	switch {
	case b.Exec && len(request.Args) > 0:
		return hint.New("with --exec, the tasks are the commands", "quote each task as one word, and put nothing after --")
	case b.TotalBudget > 0 && b.Exec && !request.UsesModel() && b.runner.Sandboxes.Provider.Capabilities().HourlyRate == 0:
		return hint.New("--total-budget is for tasks that use the model", "leave out --exec, or add --agent "+agent.Program)
	case request.Name != "":
		return session.CheckName(fmt.Sprint(request.Name, "-", len(b.Tasks)))
	}
	return nil
}

// runOptions returns the options that the tasks share.
func (b *batch) runOptions() run.Options {
	options := b.Run
	options.Batch = &run.BatchOptions{Commands: b.Exec}
	return options
}

// sharedOptions is runOptions once the tasks are known. It hides earlier results from the tasks' copies.
func (b *batch) sharedOptions() run.Options {
	options := b.runOptions()
	options.Batch.FirstTask = b.Tasks[0]
	options.Config.Sandbox.Hide = slices.Concat(options.Config.Sandbox.Hide, b.results.patterns())
	return options
}

func (b *batch) runTaskFor(t *task) run.Task {
	number := strconv.Itoa(t.number)
	id := b.group.Dir().ID()
	return run.Task{
		Number:     t.number,
		Text:       t.text,
		Name:       cmp.Or(b.Run.Name, id.Short()) + "-" + number,
		UniqueName: b.Run.Name == "",
		Labels: []provider.Label{
			{Key: session.BatchLabel, Value: string(b.results.id(id))},
			{Key: session.TaskLabel, Value: number},
		},
		ImageIsPulled: b.isOpen(),
		Signals:       t.signals,
		Share:         t.share,
	}
}

// DryRun starts the sandbox of one task, which is like every other's, and
// returns the tasks as they stand. It writes no result.
func DryRun(ctx context.Context, runner run.Runner, process *signals.Process, options Options) (run.Result, []Result, error) {
	b := &batch{Options: options, runner: runner}
	if err := b.plan(false); err != nil {
		return run.Result{}, nil, err
	}
	job, err := runner.Resolve(ctx, b.sharedOptions())
	if err != nil {
		return run.Result{}, nil, err
	}
	source := process.Listen()
	defer source.Close()
	result, err := runner.Run(ctx, job, run.Caller{Signals: source})
	if result.Plan.Branch != "" {
		result.Plan.Branch = deliver.TaskBranch(result.Plan.Branch, 1)
	}
	return result, b.snapshot(), err
}
