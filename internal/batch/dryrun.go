package batch

import (
	"context"

	"parallel-cc/internal/deliver"
	"parallel-cc/internal/run"
	"parallel-cc/internal/signals"
)

// DryRun starts the sandbox of the first task, which is like that of every other task, and runs nothing in it. It also
// returns each task as Waiting or Completed. It neither locks nor writes the results directory.
func DryRun(
	ctx context.Context, runner run.Runner, process *signals.Process, options Options,
) (run.Result, []Result, error) {
	dir, err := validate(runner, options)
	if err != nil {
		return run.Result{}, nil, err
	}
	plan, err := newPlan(runner, options, dir)
	if err != nil {
		return run.Result{}, nil, err
	}
	job, err := runner.Resolve(ctx, plan.runOptions())
	if err != nil {
		return run.Result{}, nil, err
	}
	source := process.Listen()
	defer source.Close()
	result, err := runner.Run(ctx, job, run.Caller{Signals: source})
	if result.Plan.Branch != "" {
		result.Plan.Branch = deliver.TaskBranch(result.Plan.Branch, 1)
	}
	return result, plan.initialResults(), err
}
