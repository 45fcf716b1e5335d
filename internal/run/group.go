package run

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/workspace"
)

// taskCommands turns the text of each task of a batch into a command.
type taskCommands struct {
	// agentArgs is nil if the tasks are shell commands.
	agentArgs []string
	// shell, unless it is empty, runs the commands in place of the sandbox's own shell.
	shell string
}

// newTaskCommands returns nil for options that are not those of a batch.
func newTaskCommands(options Options) *taskCommands {
	switch {
	case options.Batch == nil:
		return nil
	case options.Batch.Commands:
		return &taskCommands{shell: options.Entrypoint}
	}
	return &taskCommands{agentArgs: commandArgs(options.CommandOptions, true)}
}

func (c *taskCommands) commandFor(text string) (args []string, prompt string) {
	switch {
	case c.agentArgs != nil:
		return c.agentArgs, text
	case c.shell != "":
		return []string{c.shell, "-c", text}, ""
	}
	return shellCommand(text), ""
}

// Group runs the tasks of a batch. Each task gets a copy of one snapshot of the checkout, and its changes stay pending.
// It is safe for concurrent use.
type Group struct {
	runner Runner
	// job is what the tasks share.
	job       Job
	sandboxes *sandbox.Group
	masker    *secret.Masker
	// sessionLog is nil unless the batch is detached.
	sessionLog *session.Log
}

// GroupOptions describes a batch as a whole.
type GroupOptions struct {
	// Tasks is the number of tasks.
	Tasks int
	// Detached gives the batch a log, and a row of its own in `sandbox list`.
	Detached bool
}

// OpenGroup takes the snapshot of the checkout, and refuses a job that no task could perform. The job must have been
// resolved with Options.Batch.
func (r Runner) OpenGroup(ctx context.Context, job Job, options GroupOptions) (*Group, error) {
	if _, err := r.newMeter(job.Command, nil); err != nil {
		return nil, err
	}
	job.Sandbox.Workspace.NoApply = true
	g := &Group{runner: r, job: job, masker: secret.NewMasker(job.env.secrets())}
	checkDelivery := func(ctx context.Context, checkout *workspace.Inspection) (err error) {
		g.job.Delivery, err = job.Delivery.ForBatch(ctx, checkout, r.Log)
		return err
	}
	spec := job.Sandbox
	spec.Description.Detached = options.Detached
	var err error
	g.sandboxes, err = r.manager(job.Timeout).OpenGroup(ctx, spec, options.Tasks, checkDelivery)
	if err != nil {
		return nil, err
	}
	if !options.Detached {
		return g, nil
	}
	g.sessionLog, err = g.Dir().Log().Open(g.masker)
	if err != nil {
		_ = g.Close(ctx, 1) // If this fails, the next sweep removes the session.
		return nil, fmt.Errorf("open the run's log: %w", err)
	}
	r.Log.Tee(g.sessionLog.Messages())
	return g, nil
}

// Dir returns the files of the batch's own session.
func (g *Group) Dir() session.Dir { return g.sandboxes.Dir() }

// Log takes the output of a detached batch. It is nil for any other. The caller closes it, after its last message.
func (g *Group) Log() io.WriteCloser {
	if g.sessionLog == nil {
		return nil
	}
	return g.sessionLog
}

// Masker knows the secrets that no log or report of the batch may hold. It also learns those of later commands in the
// tasks' sandboxes.
func (g *Group) Masker() *secret.Masker { return g.masker }

// RecordResultsDir stores where the batch writes its results, so that a sweep can clean up there after a kill.
func (g *Group) RecordResultsDir(path string) error { return g.sandboxes.RecordResultsDir(path) }

// Close records the batch's exit code, and removes the snapshot. Call it after the last task has ended.
func (g *Group) Close(ctx context.Context, exitCode int) error {
	return g.sandboxes.Close(ctx, session.End{At: time.Now().UTC(), ExitCode: exitCode})
}

// Task is one task of a batch, and the batch's connection to it.
type Task struct {
	// Number counts from 1.
	Number int
	// Text is the prompt or the shell command.
	Text string
	// Name is the name of the task's sandbox. UniqueName means that it was generated from an id.
	Name       string
	UniqueName bool
	// Labels add to the user's.
	Labels []provider.Label
	// ImageIsPulled means that an earlier task has obeyed --pull always.
	ImageIsPulled bool

	Log Log
	// Stdout and Stderr take the command's output. They may be the same writer.
	Stdout, Stderr io.Writer
	Signals        *signals.Source
	Share          *budget.Share
	// OnCreated is called once the sandbox exists, and returns the directory for the patch and the changed files.
	OnCreated func(provider.ID) (dir string, err error)
}

// RunTask is Runner.Run for one task.
func (g *Group) RunTask(ctx context.Context, task Task) (Result, error) {
	if g.job.usesModel() {
		// A login can expire during a long batch, and no sandbox should then be created in vain.
		if _, err := g.job.access.Model.Credential.Secret(ctx); err != nil {
			return Result{}, err
		}
	}
	runner := g.runner
	runner.Log = task.Log
	return runner.run(ctx, g.jobFor(task), attendant{
		Caller: Caller{Signals: task.Signals},
		output: output{
			stdout:           task.Stdout,
			stderr:           task.Stderr,
			merged:           task.Stdout == task.Stderr,
			setup:            task.Stderr,
			alwaysShowsSetup: true, // It belongs in the task's own log.
		},
		masker:    g.masker,
		share:     task.Share,
		onCreated: task.OnCreated,
	})
}

func (g *Group) jobFor(task Task) Job {
	job := g.job
	job.Args, job.Prompt = job.tasks.commandFor(task.Text)
	job.Delivery = job.Delivery.ForTask(task.Number, task.Text)
	spec := describeCommand(job.Sandbox, job.Command)
	spec.Group = g.sandboxes
	spec.Description.Name = task.Name
	spec.Description.UniqueName = task.UniqueName
	spec.Description.Logged = true
	spec.Settings.Labels = slices.Concat(spec.Settings.Labels, task.Labels)
	if task.ImageIsPulled && spec.Settings.Pull == provider.PullAlways {
		spec.Settings.Pull = provider.PullMissing
	}
	job.Sandbox = spec
	return job
}
