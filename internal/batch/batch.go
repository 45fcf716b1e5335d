package batch

import (
	"cmp"
	"context"
	"syscall"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/terminal"
)

// Run performs a batch. The failure of a task is part of the outcome. Run returns an error only if no task could start,
// or if the report could not be written. The caller must close the outcome even then.
func Run(
	ctx context.Context, runner run.Runner, process *signals.Process, printer *terminal.Printer, options Options,
) (Outcome, error) {
	dir, err := validate(runner, options)
	if err != nil {
		return Outcome{}, err
	}
	unlock, err := dir.lock()
	if err != nil {
		return Outcome{}, err
	}
	defer unlock()
	plan, err := newPlan(runner, options, dir)
	if err != nil {
		return Outcome{}, err
	}
	job, err := runner.Resolve(ctx, plan.runOptions())
	if err != nil {
		return Outcome{}, err
	}

	// This source also receives a signal that interrupts OpenGroup. If that signal comes too late to keep the group
	// from opening, it stops the tasks instead.
	source := process.Listen()
	defer source.Close()
	started := time.Now()
	groupOptions := run.GroupOptions{Tasks: len(plan.texts), Detached: options.Detach != nil}
	var group *run.Group
	err = process.Interrupt(ctx, func(ctx context.Context) (err error) {
		group, err = runner.OpenGroup(ctx, job, groupOptions)
		return err
	})
	if group == nil {
		return Outcome{}, err
	}

	b := batch{plan: plan, job: job, group: group, runner: runner, printer: printer, signals: source, started: started}
	outcome, err := b.run(ctx)
	if closeErr := group.Close(ctx, outcome.ExitCode()); closeErr != nil {
		runner.Log.Warnf("%v", closeErr)
	}
	outcome.sessionLog = group.Log()
	return outcome, err
}

// validate checks the options that depend neither on the tasks nor on earlier results, and returns the directory.
func validate(runner run.Runner, options Options) (resultsDir, error) {
	if err := options.runOptions().Validate(); err != nil {
		return resultsDir{}, err
	}
	return locateResultsDir(runner.Sandboxes.State, options.Run.Checkout.Top, options.Dir)
}

// batch connects a plan to its open group. Its fields never change.
type batch struct {
	plan    plan
	job     run.Job
	group   *run.Group
	runner  run.Runner
	printer *terminal.Printer
	signals *signals.Source
	started time.Time
}

// sessionID identifies this run of the batch.
func (b batch) sessionID() provider.ID { return b.group.Dir().ID() }

// id identifies the batch across resumes. It is the session of its first run.
func (b batch) id() provider.ID { return cmp.Or(b.plan.history.batchID, b.sessionID()) }

// run runs the tasks, and writes the report.
func (b batch) run(ctx context.Context) (Outcome, error) {
	tasks := newTasks(b.plan.initialResults())
	view := b.newView(tasks)
	scheduler := &scheduler{
		tasks:         tasks,
		maxConcurrent: b.plan.options.MaxConcurrent,
		failFast:      b.plan.options.FailFast,
		budget:        b.plan.budget,
		results:       newOpener(func() error { return b.openResults(view) }),
	}

	stopKillWatch := b.signals.WatchKill(b.group.Dir().KillRequested)
	endSignalWatch := stopOnSignal(b.signals, scheduler, b.runner.Log)
	err := scheduler.run(func(t *task, admitted attempt) error {
		return newTaskRunner(b, scheduler, view, t).run(ctx, admitted)
	})
	stopKillWatch()
	received := endSignalWatch()
	view.close()
	if err != nil {
		return Outcome{}, err
	}

	results := snapshotAll(tasks, b.group.Masker())
	outcome := Outcome{
		Tasks:      results,
		Summary:    b.summary(results),
		ReportPath: b.plan.dir.reportFile(),
		Received:   received,
	}
	return outcome, b.plan.dir.writeReport(outcome)
}

func (b batch) newView(tasks []*task) *view {
	options := viewOptions{
		printer:    b.printer,
		stdout:     b.runner.Streams.Out,
		stderr:     b.runner.Streams.Err,
		sessionLog: b.group.Log(),
		progress: func() ([]Result, float64) {
			return snapshotAll(tasks, b.group.Masker()), b.plan.budget.Spent()
		},
		onStdoutClosed: func() { b.signals.Send(syscall.SIGPIPE) },
	}
	if b.plan.options.Run.JSON {
		options.stdout = options.stderr // The real stdout is reserved for the JSON document.
	}
	return newView(options)
}

// openResults prepares the results directory, and tells the user that the batch has started.
func (b batch) openResults(view *view) error {
	plan := b.plan
	if err := b.group.RecordResultsDir(plan.dir.path); err != nil {
		return err
	}
	stored := record{
		Version:           recordVersion,
		ID:                b.id(),
		Exec:              plan.options.Exec,
		Tasks:             plan.texts,
		SpentOnIncomplete: plan.history.spentOnIncomplete,
	}
	if err := plan.dir.prepare(stored, plan.history, b.runner.Log); err != nil {
		return err
	}
	if plan.options.Detach != nil {
		plan.options.Detach(b.sessionID(), plan.dir.reportFile())
	}
	view.start()
	return nil
}

func (b batch) summary(results []Result) Summary {
	summary := summarize(results)
	summary.TotalDuration = time.Since(b.started).Milliseconds()
	summary.TimeSaved = max(0, summary.SequentialDuration-summary.TotalDuration)
	summary.Cost = b.plan.budget.Spent()
	summary.BatchID = b.id()
	return summary
}
