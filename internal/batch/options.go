package batch

import (
	"fmt"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/session"
)

// Limits of a batch.
const (
	MaxTasks      = 10_000
	MaxConcurrent = 1000
)

// Options is what the user asked of a batch.
type Options struct {
	// Run is what the tasks share. Its Args are arguments for the agent.
	Run run.Options
	// Tasks holds the text of each task. With Resume it may be empty, which means the tasks of the earlier batch.
	Tasks []string
	// Exec means that the tasks are shell commands. Otherwise they are prompts.
	Exec bool
	// MaxConcurrent is the greatest number of tasks that run at once. It must be at least 1.
	MaxConcurrent int
	// FailFast stops all tasks when one fails.
	FailFast bool
	// Resume skips the tasks that an earlier run has completed in Dir.
	Resume bool
	// Dir is the absolute path of the results directory.
	Dir string
	// TotalBudget is the limit in US dollars for all tasks together, including earlier runs. Zero means no limit.
	TotalBudget float64
	// Detach, if set, is called once the first task has a sandbox. It receives the batch's session and the path that
	// the report will have.
	Detach func(id provider.ID, report string)
}

// runOptions returns the options that the tasks share, as far as they are known before the tasks are.
func (o Options) runOptions() run.Options {
	options := o.Run
	options.Batch = &run.BatchOptions{Commands: o.Exec}
	return options
}

// checkForTasks refuses options that could not be obeyed for each of count tasks.
func (o Options) checkForTasks(count int, p provider.Provider) error {
	if min(o.MaxConcurrent, count) > 1 {
		if err := o.checkNoFixedPort(); err != nil {
			return err
		}
	}
	switch {
	case o.Exec && len(o.Run.Args) > 0:
		return hint.New("--exec runs each task as a command, so no other command can be given",
			"quote each task as one argument, and put nothing after --")
	case o.TotalBudget > 0 && !o.runOptions().UsesModel() && p.Capabilities().HourlyRate == 0:
		return hint.New("--total-budget only applies to tasks that use the model",
			"remove --exec, or add --agent "+agent.Program)
	case o.Run.Name != "":
		return session.CheckName(sandboxName(o.Run.Name, count)) // The last task has the longest name.
	}
	return nil
}

func (o Options) checkNoFixedPort() error {
	for _, rule := range o.Run.Config.Sandbox.Publish {
		if !rule.Preferred && rule.Host != 0 {
			return hint.New(fmt.Sprintf("tasks that run at the same time cannot all use host port %d", rule.Host),
				fmt.Sprintf("use --publish %d, which gives each task a free host port", rule.Port))
		}
	}
	return nil
}
