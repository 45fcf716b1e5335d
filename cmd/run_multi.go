package cmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/background"
	"parallel-cc/internal/batch"
	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox/files"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/textfile"
	"parallel-cc/internal/tunnel"
)

// multiOptions are the flags of a batch.
type multiOptions struct {
	multi       bool
	files       []string
	totalBudget string
	batch.Options
}

func (o *multiOptions) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&o.multi, "multi", false, "run several tasks, each in a sandbox with its own copy of the checkout")
	flags.StringArrayVar(&o.Tasks, "task", nil, "with --multi, a prompt as one `text`; several may follow")
	flags.StringArrayVar(&o.files, "task-file", nil, "with --multi, a `file` with a task on each line, or - for stdin")
	flags.BoolVar(&o.Exec, "exec", false, "with --multi, take the tasks for shell commands")
	flags.IntVar(&o.MaxConcurrent, "max-concurrent", 3, "with --multi, the greatest `number` of tasks at once")
	flags.BoolVar(&o.FailFast, "fail-fast", false, "with --multi, stop all tasks when one fails")
	flags.StringVar(&o.Dir, "output-dir", "parallel-results", "with --multi, the `directory` for the results")
	flags.BoolVar(&o.Resume, "resume", false, "with --multi, run only the tasks that have not completed there")
	flags.StringVar(&o.totalBudget, "total-budget", "", "with --multi, stop once all tasks together have spent this many `USD`")
}

// takeTasks lets several texts follow one --task. It parses the flags after them, and returns the rest.
func (a *app) takeTasks(command *cobra.Command, o *multiOptions, args []string) ([]string, error) {
	for len(args) > 0 {
		before := a.args[:len(a.args)-len(args)]
		if n := len(before); n < 2 || before[n-1] == "--" || (before[n-2] != "--task" && !strings.HasPrefix(before[n-1], "--task=")) {
			break
		}
		for ; len(args) > 0 && !strings.HasPrefix(args[0], "-"); args = args[1:] {
			o.Tasks = append(o.Tasks, args[0])
		}
		if len(args) == 0 {
			break
		}
		if err := command.Flags().Parse(args); err != nil {
			return nil, usageError(command, err)
		}
		args = command.Flags().Args()
	}
	return args, nil
}

// checkMultiFlags only warns beside a prompt, where the TypeScript parallel-cc ignores them.
func (a *app) checkMultiFlags(flags *pflag.FlagSet, o multiOptions) error {
	prompted := flags.Changed("prompt") || flags.Changed("prompt-file")
	for _, name := range []string{"task", "task-file", "exec", "max-concurrent", "fail-fast", "output-dir", "resume", "total-budget"} {
		switch {
		case o.multi || !flags.Changed(name):
		case prompted && name != "total-budget":
			a.log.Warnf("--%s counts only with --multi", name)
		default:
			return hint.New("--"+name+" is for a batch of tasks", "add --multi")
		}
	}
	tty, _ := flags.GetString("tty")
	mode, _ := flags.GetString("workspace")
	switch {
	case !o.multi:
	case prompted:
		return hint.New("--multi takes tasks, and no prompt", "give each with --task, or one a line in --task-file")
	case flags.Changed("container") || strings.EqualFold(mode, string(config.WorkspaceBind)):
		return hint.New("each task has a sandbox and a copy of the checkout of its own", "leave out --container and --workspace bind")
	case strings.EqualFold(tty, string(config.TTYAlways)):
		return hint.New("tasks run with no terminal", "leave out --tty")
	case o.MaxConcurrent < 1 || o.MaxConcurrent > batch.MaxConcurrent:
		return hint.New(fmt.Sprintf("--max-concurrent: %d is out of range", o.MaxConcurrent), fmt.Sprint("give a number from 1 to ", batch.MaxConcurrent))
	case strings.TrimSpace(o.Dir) == "":
		return hint.New("--output-dir is empty", "name a directory, or leave the flag out")
	}
	return nil
}

func (a *app) readMultiFlags(flags *pflag.FlagSet, o multiOptions) (options batch.Options, err error) {
	options = o.Options
	if flags.Changed("total-budget") {
		if options.TotalBudget, err = config.ParseDollars(o.totalBudget); err != nil {
			return options, fmt.Errorf("--total-budget: %w", err)
		}
	}
	for _, file := range o.files {
		var content []byte
		var tasks []string
		if file, content, err = a.readTextFile(file); err == nil {
			tasks, err = batch.ParseTasks(file, content)
		}
		if err == nil && len(tasks) == 0 && len(o.Tasks) == 0 && len(o.files) == 1 {
			err = hint.New(file+" has no task", "write one on each line; a line that starts with # is a comment")
		}
		if err != nil {
			return options, fmt.Errorf("--task-file: %w", err)
		}
		options.Tasks = append(options.Tasks, tasks...)
	}
	options.Dir, err = filepath.Abs(config.HostPath(a.env, o.Dir))
	return options, err
}

// readTextFile takes - for stdin, and returns what to call the file.
func (a *app) readTextFile(file string) (name string, content []byte, err error) {
	if name = file; file == files.Stream {
		name = "stdin"
		content, err = textfile.ReadFrom(name, a.streams.In)
	} else {
		content, err = textfile.ReadRaw(config.HostPath(a.env, file))
	}
	if err != nil && hint.Of(err) == "" {
		err = hint.With(err, "name a text file, relative to the current directory")
	}
	return name, content, err
}

func (a *app) runBatch(ctx context.Context, runner run.Runner, options batch.Options) error {
	if options.Run.DryRun {
		result, tasks, err := batch.DryRun(ctx, runner, a.signals, options)
		if a.atExit = result.Close; err != nil {
			return err
		}
		return a.printPlan(result, options.Run.Checkout.Top, tasks...)
	}
	if options.Run.Detach {
		options.Detach = func(id provider.ID, report string) {
			background.Release(a.streams, func(out io.Writer) { a.printBatchStarted(out, id, report) })
		}
	}
	outcome, err := batch.Run(ctx, runner, a.signals, a.log, options)
	if a.atExit = outcome.Close; len(outcome.Tasks) > 0 {
		a.summarizeBatch(outcome)
	}
	if err != nil {
		return err
	}
	var problem error
	if s := outcome.Summary; !outcome.Succeeded() {
		problem = hint.New(fmt.Sprintf("%d of %d tasks did not complete", s.Failed+s.Cancelled, len(outcome.Tasks)), "the same command with --resume runs only those")
		a.log.Error(problem.Error(), hint.Of(problem))
	}
	if a.json {
		if err := printJSON(a.streams.Out, batchDocument{failureOf(problem), outcome}, true); err != nil {
			return err
		}
	}
	if code := outcome.ExitCode(); code != 0 {
		return reported{code: code, interrupted: outcome.Received == tunnel.SIGINT}
	}
	return nil
}

type batchDocument struct {
	failure
	batch.Outcome
}

type batchStartedDocument struct {
	Success    bool        `json:"success"`
	SessionID  provider.ID `json:"sessionId"`
	Detached   bool        `json:"detached"`
	PID        int         `json:"pid"`
	ReportPath string      `json:"reportPath"`
}

func (a *app) printBatchStarted(out io.Writer, id provider.ID, report string) {
	if a.json {
		_ = printJSON(out, batchStartedDocument{true, id, true, os.Getpid(), report}, true)
	} else {
		fmt.Fprintln(out, id)
	}
}

func (a *app) summarizeBatch(outcome batch.Outcome) {
	const mostRows = 50
	rows := [][]string{{"TASK", "STATE", "TIME", "FILES", "COST", "SANDBOX", "RESULT"}}
	var failures []batch.Result
	for _, t := range outcome.Tasks {
		if t.Status == batch.Failed && len(failures) < mostRows {
			failures = append(failures, t)
		}
		if len(rows) <= mostRows {
			rows = append(rows, []string{
				t.TaskID, string(t.Status), batch.Span(t.Duration), fmt.Sprint(t.Files), budget.Dollars(t.Cost), cmp.Or(t.Name, "-"),
				cmp.Or(t.PullRequest, t.Branch, terminal.Headline(cmp.Or(t.Error, t.Description), 40)),
			})
		}
	}
	var table strings.Builder
	if _ = printTable(&table, rows); len(outcome.Tasks) > mostRows {
		fmt.Fprintf(&table, "and %d more\n", len(outcome.Tasks)-mostRows)
	}
	s := outcome.Summary
	a.log.Infof("%d of %d tasks completed, in %s, for %s\n%sreport: %s", s.Succeeded, len(outcome.Tasks), batch.Span(s.TotalDuration), budget.Dollars(s.Cost), table.String(), outcome.ReportPath)
	if i := slices.IndexFunc(outcome.Tasks, func(t batch.Result) bool { return t.Pending && !t.Earlier }); i >= 0 {
		a.log.Infof("`parallel-cc sandbox diff %s` shows a task's work, `sandbox apply` takes it, and `sandbox discard` drops it", outcome.Tasks[i].SessionID.Short())
	}
	if slices.ContainsFunc(outcome.Tasks, func(t batch.Result) bool { return t.Kept && !t.Earlier }) {
		a.log.Tipf("the sandboxes are kept: `parallel-cc sandbox kill $(parallel-cc sandbox list --ids --label batch=%s)` removes them", s.BatchID)
	}
	for _, t := range failures {
		if outcome.Received == 0 {
			a.log.Error(t.TaskID+": "+t.Error, t.Hint)
		}
	}
}
