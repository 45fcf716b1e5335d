package cmd

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/background"
	"parallel-cc/internal/batch"
	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
)

// batchOptions are the options of sandbox-run that describe a batch.
type batchOptions struct {
	multi            bool
	tasks, taskFiles []string
	exec             bool
	maxConcurrent    int
	failFast, resume bool
	outputDir        string
	totalBudget      string
}

func (o *batchOptions) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&o.multi, "multi", false, "run a batch of tasks, each in its own sandbox and copy of the checkout")
	addDetails(flags, "multi", "The other flags apply to each task. A batch can have up to 10,000 tasks.")
	flags.StringArrayVar(&o.tasks, "task", nil, "add a task with this prompt `text`; several texts can follow the flag")
	flags.StringArrayVar(&o.taskFiles, "task-file", nil, "read tasks from a `file`, one per line, or - for stdin")
	addDetails(flags, "task-file", "These tasks follow those of --task. Blank lines and lines that start with # are "+
		"skipped. The file can be up to 1 MiB.")
	flags.BoolVar(&o.exec, "exec", false, "treat the tasks as shell commands instead of prompts")
	addDetails(flags, "exec", "The shell is bash, or sh if the image has no bash. --entrypoint chooses another shell.")
	flags.IntVar(&o.maxConcurrent, "max-concurrent", 3, "maximum `number` of tasks to run at once")
	addDetails(flags, "max-concurrent", "The number can be from 1 to 1,000.")
	flags.BoolVar(&o.failFast, "fail-fast", false, "stop the running tasks and cancel the rest when one fails")
	flags.StringVar(&o.outputDir, "output-dir", "parallel-results", "`directory` for each task's patch and log")
	flags.BoolVar(&o.resume, "resume", false, "run only the tasks in --output-dir that did not complete")
	addDetails(flags, "resume", "Pass the same flags as before. If you give no tasks, they are read from batch.json.")
	flags.StringVar(&o.totalBudget, "total-budget", "", "spending limit for all tasks together, in `USD`")
	addDetails(flags, "total-budget", "Attempts before a --resume count too. --budget limits each task.")
}

// takeTasks lets several texts follow one --task. The parser stops at the second text and leaves the end of
// commandLine in unparsed. So takeTasks adds the texts to the tasks, and parses the flags after them. It returns the
// arguments that belong to the sandboxed command.
func (o *batchOptions) takeTasks(command *cobra.Command, commandLine, unparsed []string) ([]string, error) {
	for len(unparsed) > 0 && endsWithTaskFlag(commandLine[:len(commandLine)-len(unparsed)]) {
		for len(unparsed) > 0 && !strings.HasPrefix(unparsed[0], "-") {
			o.tasks = append(o.tasks, unparsed[0])
			unparsed = unparsed[1:]
		}
		// The parser takes a lone dash for an argument, so parsing from there would make no progress.
		if len(unparsed) == 0 || unparsed[0] == "-" {
			break
		}
		if err := command.Flags().Parse(unparsed); err != nil {
			return nil, usageError(command, err)
		}
		unparsed = command.Flags().Args()
	}
	return unparsed, nil
}

// endsWithTaskFlag reports whether parsed ends with `--task TEXT` or `--task=TEXT`.
func endsWithTaskFlag(parsed []string) bool {
	last := len(parsed) - 1
	if last < 1 || parsed[last] == "--" {
		return false
	}
	return parsed[last-1] == "--task" || strings.HasPrefix(parsed[last], "--task=")
}

// flagValues returns the values that batch.CheckFlags needs. settings holds the flags of the settings.
func (o batchOptions) flagValues(settings *pflag.FlagSet) batch.FlagValues {
	return batch.FlagValues{
		Multi:         o.multi,
		TTY:           stringFlag(settings, "tty"),
		Workspace:     stringFlag(settings, "workspace"),
		MaxConcurrent: o.maxConcurrent,
		OutputDir:     o.outputDir,
	}
}

// request returns the options for the batch package, without those of the runs. It reads the task files. Without
// --multi it reads nothing, and returns the zero value.
func (o batchOptions) request(p process, given run.Flags) (batch.Options, error) {
	if !o.multi {
		return batch.Options{}, nil
	}
	totalBudget, err := o.parseTotalBudget(given)
	if err != nil {
		return batch.Options{}, fmt.Errorf("--total-budget: %w", err)
	}
	tasks, err := o.readTasks(p)
	if err != nil {
		return batch.Options{}, fmt.Errorf("--task-file: %w", err)
	}
	dir, err := filepath.Abs(config.HostPath(p.env, o.outputDir))
	if err != nil {
		return batch.Options{}, err
	}
	return batch.Options{
		Tasks:         tasks,
		Exec:          o.exec,
		MaxConcurrent: o.maxConcurrent,
		FailFast:      o.failFast,
		Resume:        o.resume,
		Dir:           dir,
		TotalBudget:   totalBudget,
	}, nil
}

func (o batchOptions) parseTotalBudget(given run.Flags) (float64, error) {
	if !given.Has("total-budget") {
		return 0, nil
	}
	return config.ParseDollars(o.totalBudget)
}

// readTasks returns the tasks of --task, followed by those of each --task-file.
func (o batchOptions) readTasks(p process) ([]string, error) {
	tasks := slices.Clone(o.tasks)
	for _, file := range o.taskFiles {
		input, err := readInputWithHint(p, file)
		if err != nil {
			return nil, err
		}
		parsed, err := batch.ParseTasks(input.name, input.content)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, parsed...)
		if len(tasks) == 0 && len(o.taskFiles) == 1 {
			return nil, hint.New(input.name+" has no tasks",
				"write one task per line; a line that starts with # is a comment")
		}
	}
	return tasks, nil
}

func runBatch(ctx context.Context, p process, out output, runner run.Runner, request batch.Options) error {
	if request.Run.DryRun {
		return dryRunBatch(ctx, p, out, runner, request)
	}
	if request.Run.Detach {
		request.Detach = func(id provider.ID, reportPath string) {
			announce := func(stdout io.Writer) { printBatchStarted(stdout, out.json, id, reportPath) }
			background.Release(p.streams, announce)
		}
	}
	result, err := batch.Run(ctx, runner, p.signals, p.log, request)
	p.atExit.add(result.Close)
	if len(result.Tasks) > 0 {
		printBatchSummary(p.log, result)
	}
	if err != nil {
		return err
	}
	if err := printBatchOutcome(out, result); err != nil {
		return err
	}
	return batchExit(result)
}

func dryRunBatch(ctx context.Context, p process, out output, runner run.Runner, request batch.Options) error {
	result, tasks, err := batch.DryRun(ctx, runner, p.signals, request)
	p.atExit.add(result.Close)
	if err != nil {
		return err
	}
	return printPlan(out, request.Run.Checkout, result, tasks)
}
