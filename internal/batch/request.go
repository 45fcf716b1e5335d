package batch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"parallel-cc/internal/config"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/session"
)

// checkRequest refuses what cannot hold for each of several tasks.
func (b *batch) checkRequest() error {
	request := b.Request
	for _, rule := range request.Config.Sandbox.Publish {
		if !rule.Preferred && rule.Host != 0 && min(b.MaxConcurrent, len(b.Tasks)) > 1 {
			return hint.New(fmt.Sprintf("several tasks cannot each have the port %d of this machine", rule.Host), fmt.Sprintf("write --publish %d, and each gets a free one", rule.Port))
		}
	}
	switch {
	case b.Exec && len(request.Args) > 0:
		return hint.New("with --exec, the tasks are the commands", "quote each task as one word, and put nothing after --")
	case b.TotalBudget > 0 && b.Exec && !request.Agent && run.HourlyRate(b.runner.Provider) == 0:
		return hint.New("--total-budget is for tasks that use the model", "leave out --exec, or add --agent claude")
	case request.Name != "":
		return session.CheckName(fmt.Sprint(request.Name, "-", len(b.Tasks)))
	}
	return nil
}

// commandFor returns the shared request with a task's command or prompt.
func (b *batch) commandFor(text string) run.Request {
	request := b.Request
	switch request.NoStdin, request.Agent = true, request.Agent || !b.Exec; {
	case !b.Exec:
		request.Prompt = text
	case request.Program != "":
		request.Args = []string{request.Program, "-c", text}
	default:
		request.Args = run.Shell(text)
	}
	return request
}

// sharedRequest stands for all tasks. No copy holds the results of earlier ones.
func (b *batch) sharedRequest() run.Request {
	request := b.commandFor(b.Tasks[0])
	request.Config.Sandbox.Hide = slices.Concat(request.Config.Sandbox.Hide, b.results.patterns())
	if b.Detach != nil {
		request.Detach = func(run.Result) {}
	}
	return request
}

func (b *batch) requestFor(t *task) run.Request {
	request, number := b.commandFor(t.text), strconv.Itoa(t.number)
	request.Name = cmp.Or(request.Name, b.group.ID().Short()) + "-" + number
	settings := &request.Config
	settings.Sandbox.Labels = slices.Concat(settings.Sandbox.Labels, []provider.Label{{Key: "batch", Value: string(b.results.id(b.group.ID()))}, {Key: "task", Value: number}})
	if settings.Sandbox.Pull == provider.PullAlways && b.isOpen() { // the first task has done that
		settings.Sandbox.Pull = provider.PullMissing
	}
	return request
}

// DryRun starts the sandbox of one task, which is like every other's, and
// returns the tasks as they stand. It writes no result.
func DryRun(ctx context.Context, runner run.Runner, options Options) (run.Result, []Result, error) {
	b := &batch{Options: options, runner: runner}
	if err := b.plan(false); err != nil {
		return run.Result{}, nil, err
	}
	request := b.sharedRequest()
	request.Config.Sandbox.Workspace = config.WorkspaceCopy
	var err error
	if request.Ports, err = forward.Bind(request.Config.Sandbox.Publish); err != nil {
		return run.Result{}, nil, err
	}
	defer request.Ports.Close()
	result, err := runner.Run(ctx, request)
	if result.Plan.Branch != "" {
		result.Plan.Branch += "-task-1"
	}
	return result, b.snapshot(), err
}
