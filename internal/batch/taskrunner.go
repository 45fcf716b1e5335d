package batch

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
)

// taskRunner takes one task through its sandbox, and records the result.
type taskRunner struct {
	batch     batch
	scheduler *scheduler
	view      *view
	task      *task
	logger    *taskLogger
	// dir is the task's directory among the results. It is empty until that exists.
	dir string
}

func newTaskRunner(b batch, s *scheduler, v *view, t *task) *taskRunner {
	logger := newTaskLogger(t, v, b.runner.Log, b.group.Masker())
	return &taskRunner{batch: b, scheduler: s, view: v, task: t, logger: logger}
}

// run performs the task, as taskFunc describes.
func (r *taskRunner) run(ctx context.Context, admitted attempt) error {
	defer r.logger.close()
	ran, runErr := r.batch.group.RunTask(ctx, r.describe(admitted))
	defer ran.Close() //nolint:staticcheck // The result is valid after an error too.
	r.logger.flush()

	if r.dir == "" { // The task has had no sandbox, or its directory could not be made.
		if signals.IsInterrupted(runErr) {
			r.task.cancel(cmp.Or(r.scheduler.stopReason(), errKilled))
			return nil
		}
		if !r.scheduler.results.isOpen() {
			return runErr
		}
		_ = r.createDir() // The report has the task's failure even without a directory.
	}
	result := r.recordResult(admitted, ran, runErr)
	r.scheduler.finish(r.task, result)
	r.view.taskEnded(result)
	return nil
}

func (r *taskRunner) sandboxName() string {
	return sandboxName(cmp.Or(r.batch.plan.options.Run.Name, r.batch.sessionID().Short()), r.task.number)
}

func (r *taskRunner) describe(admitted attempt) run.Task {
	return run.Task{
		Number:     r.task.number,
		Text:       r.task.text,
		Name:       r.sandboxName(),
		UniqueName: r.batch.plan.options.Run.Name == "",
		Labels: []provider.Label{
			{Key: session.BatchLabel, Value: string(r.batch.id())},
			{Key: session.TaskLabel, Value: strconv.Itoa(r.task.number)},
		},
		ImageIsPulled: r.scheduler.results.isOpen(), // The first task to have a sandbox opens the results.
		Log:           r.logger,
		Stdout:        r.logger.stdout,
		Stderr:        r.logger.stderr,
		Signals:       admitted.signals,
		Share:         admitted.share,
		OnCreated:     r.onCreated,
	}
}

// onCreated is called once the task has a sandbox. It returns the directory for the task's changes.
func (r *taskRunner) onCreated(sessionID provider.ID) (string, error) {
	if err := r.createDir(); err != nil {
		return "", err
	}
	if r.batch.job.CostsMoney() {
		// If the batch is killed, a resume needs the session to look up the task's cost in the ledger.
		text := r.batch.group.Masker().Mask(r.task.text)
		if err := r.batch.plan.dir.writeMetadata(runningMetadata(r.task.id(), text, sessionID)); err != nil {
			return "", err
		}
	}
	r.task.markRunning()
	r.view.taskStarted(r.task.id(), r.sandboxName())
	return r.dir, nil
}

// createDir makes the task's directory, and starts its log there.
func (r *taskRunner) createDir() error {
	if err := r.scheduler.results.open(); err != nil {
		return err
	}
	dir, err := r.batch.plan.dir.createTaskDir(r.task.id())
	if err != nil {
		return err
	}
	r.dir = dir
	return r.logger.openFile(filepath.Join(dir, logName))
}

// recordResult works out the task's result, and writes it to the task's directory. The metadata follows the task's
// changes, so that a resume never skips a task whose changes are incomplete.
func (r *taskRunner) recordResult(admitted attempt, ran run.Result, runErr error) Result {
	result := Result{
		TaskID:      r.task.id(),
		Description: r.task.text,
		Duration:    time.Since(admitted.started).Milliseconds(),
		OutputPath:  r.dir,
		Cost:        admitted.share.Own(),
	}
	result = result.withRun(ran, runErr, r.scheduler.stopReason()).masked(r.batch.group.Masker())
	if result.SessionID != "" {
		result.Name = r.sandboxName()
	}
	if r.dir != "" {
		result.PatchPath = r.batch.plan.dir.findPatch(result.TaskID)
		if err := r.batch.plan.dir.writeMetadata(finalMetadata(result, ran)); err != nil {
			result = result.failed(err)
		}
	}
	if result.Status == Failed {
		r.logger.record("error: ", result.Error)
	}
	return result
}
