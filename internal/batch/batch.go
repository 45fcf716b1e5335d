// Package batch runs many tasks on one checkout, each in a sandbox of its own,
// and leaves a result of each to review.
package batch

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/tunnel"
)

// Options describes a batch.
type Options struct {
	// Run is what the tasks share. Its Args go to the agent.
	Run run.Options
	// Tasks may be empty with Resume, for those of the earlier batch.
	Tasks []string
	// Exec takes the tasks for shell commands, and not for prompts.
	Exec             bool
	MaxConcurrent    int
	FailFast, Resume bool
	// Dir is absolute.
	Dir         string
	TotalBudget float64
	// Detach, if set, is called once the first task has a sandbox.
	Detach func(id provider.ID, report string)
}

// batch is one in progress.
type batch struct {
	Options
	runner  run.Runner
	job     run.Job
	results *results
	group   *run.Group
	view    *view
	pool    *budget.Pool
	tasks   []*task
	// open starts to write the results, once, and opened is closed then.
	open   func() error
	opened chan struct{}
	// hangUps receives the loss of our stdout.
	hangUps chan os.Signal

	// mu guards the rest, and the state of each task.
	mu sync.Mutex
	// stopped is why no further task may start.
	stopped  error
	received tunnel.Signal
}

// Run returns an error only if no task could start, or the report could not be written.
func Run(ctx context.Context, runner run.Runner, process *signals.Process, printer *terminal.Printer, options Options) (outcome Outcome, err error) {
	b := &batch{Options: options, runner: runner, opened: make(chan struct{}), hangUps: make(chan os.Signal, 1)}
	if err := b.plan(true); err != nil {
		return outcome, err
	}
	defer b.results.release()
	if b.job, err = runner.Resolve(ctx, b.sharedOptions()); err != nil {
		return outcome, err
	}
	source := process.Listen()
	defer source.Close()
	started := time.Now()
	err = process.Interrupt(ctx, func(ctx context.Context) (err error) {
		b.group, err = runner.OpenGroup(ctx, b.job, run.GroupOptions{Tasks: len(b.tasks), Detached: b.Detach != nil})
		return err
	})
	if b.group == nil {
		return outcome, err
	}
	b.view = newView(b, printer)
	b.open = sync.OnceValue(b.openResults)
	stopHeeding := b.watchSignals(source)
	err = b.runAll(ctx)
	stopHeeding()
	if b.view.close(); err == nil {
		outcome = b.outcome(time.Since(started))
		err = b.results.writeReport(outcome)
	}
	if closeErr := b.group.Close(ctx, outcome.ExitCode()); closeErr != nil {
		runner.Log.Warnf("%v", closeErr)
	}
	outcome.log = b.group.Log()
	return outcome, err
}

// plan settles which tasks there are, and which of them have completed before.
func (b *batch) plan(lock bool) (err error) {
	if err := b.runOptions().Validate(); err != nil {
		return err
	}
	if b.results, err = findResults(b.runner.Sandboxes.State, b.Run.Checkout.Top, b.Dir, lock); err != nil {
		return err
	}
	if b.Resume {
		err = b.results.resume(&b.Options, budget.Ledger{Dir: b.runner.Sandboxes.State.SpendDir()}, b.runner.Log)
	}
	if err == nil {
		err = checkTasks(b.Tasks)
	}
	if err == nil {
		err = b.checkRequest()
	}
	for i := 0; i < len(b.Tasks) && err == nil; i++ {
		t := &task{number: i + 1, text: b.Tasks[i], result: Result{TaskID: taskID(i + 1), Description: b.Tasks[i], Status: Waiting}}
		b.results.recall(&t.result)
		b.tasks = append(b.tasks, t)
	}
	if err == nil && !b.Resume {
		err = b.results.checkIsOurs()
	}
	b.pool = budget.NewPool(b.TotalBudget, b.results.earlier.spent, b.Run.Config.Budget.WarningThresholds, b.runner.Log)
	if err == nil && slices.ContainsFunc(b.tasks, (*task).isDue) {
		err = b.pool.Check()
	}
	if err != nil {
		b.results.release()
	}
	return err
}

func (b *batch) openResults() error {
	defer close(b.opened)
	if err := b.group.RecordResultsDir(b.results.dir); err != nil {
		return err
	}
	if err := b.results.open(b.Options, b.group.Dir().ID(), b.runner.Log); err != nil {
		return err
	}
	if b.Detach != nil {
		b.Detach(b.group.Dir().ID(), b.results.reportFile())
	}
	b.view.start()
	return nil
}

// runAll lets the first task start alone. What keeps that from a sandbox would
// keep every other too, and so is the batch's own error.
func (b *batch) runAll(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	slots, first := make(chan struct{}, b.MaxConcurrent), true
	for _, t := range b.tasks {
		if !t.isDue() {
			continue
		}
		if slots <- struct{}{}; !b.admit(t) {
			<-slots
			continue
		}
		failed := make(chan error, 1)
		running.Go(func() {
			defer func() { <-slots }()
			failed <- b.carryOut(ctx, t)
		})
		if first {
			select {
			case <-b.opened:
			case err := <-failed:
				if err != nil {
					return err
				}
			}
			if first = false; b.open() != nil {
				break
			}
		}
	}
	return b.open()
}

// admit marks a task as starting, or else as cancelled.
func (b *batch) admit(t *task) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if reason := cmp.Or(b.stopped, b.pool.Check()); reason != nil {
		t.result.cancel(reason)
		return false
	}
	t.result.Status, t.started, t.share, t.signals = Starting, time.Now(), b.pool.Share(), signals.NewRelay()
	return true
}

// stop cancels the tasks that wait, and ends the others: with force, at once.
func (b *batch) stop(reason error, force bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	sig := syscall.SIGKILL
	switch {
	case b.stopped == nil:
		b.stopped, sig = reason, syscall.SIGTERM
	case !force:
		return
	}
	for _, t := range b.tasks {
		if t.signals != nil {
			t.signals.Send(sig)
		}
	}
}

var errInterrupted = errors.New("the batch was interrupted")

// watchSignals stops the batch on a signal, on the loss of stdout, or on `sandbox kill`.
func (b *batch) watchSignals(source *signals.Source) (stop func()) {
	stopKillWatch := source.WatchKill(b.group.Dir().KillRequested)
	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		var escalation signals.Escalation
		for {
			select {
			case <-done:
				return
			case sig := <-source.C():
				b.handleSignal(&escalation, signals.Number(sig))
			case sig := <-b.hangUps:
				b.handleSignal(&escalation, signals.Number(sig))
			}
		}
	})
	return func() {
		stopKillWatch()
		close(done)
		watching.Wait()
	}
}

func (b *batch) handleSignal(escalation *signals.Escalation, sig tunnel.Signal) {
	b.stop(errInterrupted, escalation.Next(sig) == signals.Force)
	if b.received != 0 {
		return
	}
	b.received = sig
	if sig == tunnel.SIGINT {
		b.runner.Log.Infof("stopping; what the tasks have done is kept")
	}
}
