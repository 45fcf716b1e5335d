package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/session"
)

// ExecJob is a command for an existing sandbox, with every choice made.
type ExecJob struct {
	Command
	handle *sandbox.Handle
	// kept is the sandbox's stored description, or the zero value if the sandbox is not shared.
	kept     session.Kept
	envFiles []string
}

// ResolveExec is Resolve for a command in an existing sandbox. It waits until that sandbox is ready. Of the options'
// settings, those of the command count, and those of a sandbox do not.
func (r Runner) ResolveExec(ctx context.Context, handle *sandbox.Handle, options CommandOptions) (ExecJob, error) {
	isPrompt := options.Prompt != ""
	if err := options.validateAgentFlags(isPrompt); err != nil {
		return ExecJob{}, err
	}
	if err := handle.WaitReady(ctx); err != nil {
		return ExecJob{}, err
	}
	job := ExecJob{handle: handle}
	if handle.Kept != nil {
		job.kept = *handle.Kept
	}
	var err error
	options.Config, err = inheritSettings(options, handle)
	if err != nil {
		return ExecJob{}, err
	}
	job.envFiles, _ = splitEnvFiles(options)
	job.Command, err = r.resolveCommand(ctx, commandRequest{
		options:        options,
		provider:       handle.Manager().Provider,
		args:           commandArgs(options, isPrompt),
		prompt:         options.Prompt,
		usesModel:      isPrompt || options.Given.Has("agent"),
		sharedGateway:  true,
		inheritedNames: job.kept.Variables,
	})
	return job, err
}

// inheritSettings puts the sandbox's own settings in place of those from config files. Flags still override them.
func inheritSettings(options CommandOptions, handle *sandbox.Handle) (config.Config, error) {
	inherited := options.Config
	settings := &inherited.Sandbox
	settings.Image = handle.Image
	settings.Network = handle.Network
	settings.Workdir = options.Workdir
	settings.Env = slices.DeleteFunc(slices.Clone(settings.Env), func(v config.Variable) bool { return !v.FromFlag })
	kept := handle.Kept
	if kept == nil {
		return inherited, nil
	}
	settings.Workdir = cmp.Or(options.Workdir, kept.Workdir)
	if !options.Given.Has("budget") {
		inherited.Budget.PerSessionDefault = kept.Budget
	}
	if len(kept.Hosts) == 0 {
		return inherited, nil
	}
	hosts, err := allow.Parse(strings.Join(kept.Hosts, " "))
	settings.AllowHosts = slices.Concat(hosts, settings.AllowHosts)
	return inherited, err
}

// Exec runs a command in an existing sandbox, syncs its changes, and leaves the sandbox running. The error and the
// result are as for Run.
func (r Runner) Exec(ctx context.Context, job ExecJob, caller Caller) (Result, error) {
	meter, err := r.newMeter(job.Command, nil)
	if err != nil {
		return Result{}, err
	}
	current := &execLifecycle{runner: r, job: job, caller: caller, meter: meter}
	err = caller.Signals.Interrupt(ctx, current.attach)
	if current.attached == nil {
		return Result{}, err
	}
	defer current.attached.Close()
	e := current.execution
	result := e.newResult()
	result.Changes.Kept = current.attached.Dir().IsKept()
	if err != nil {
		result = e.closeGateway(result)
		result.Spend = meter.end(result.Outcome, err)
		return result, err
	}
	result, err = current.execute(ctx, result)
	return current.finish(ctx, result, err)
}

// execLifecycle is one exec in progress. Its methods are the exec's steps, in order: attach, execute and finish.
type execLifecycle struct {
	runner Runner
	job    ExecJob
	caller Caller
	meter  *meter

	// attached and execution are set once the sandbox has been reached.
	attached  *sandbox.Attached
	execution *execution
	// journalEntry is set once a detached command has started, and has been recorded.
	journalEntry *session.RunningExec
}

// attach brings the sandbox to the point where the command can run in it.
func (l *execLifecycle) attach(ctx context.Context) error {
	job := l.job
	handle := job.handle.WithLockTimeout(lockTimeout(job.Timeout))
	attached, err := handle.Attach(ctx, sandbox.AttachOptions{
		Agent:       job.usesModel(),
		Detached:    job.Detached,
		EnvFiles:    job.envFiles,
		Credentials: job.credentialFiles,
	})
	if err != nil {
		return err
	}
	l.attached = attached
	attendant := attendant{Caller: l.caller, output: l.runner.consoleOutput(job.Command)}
	l.execution = l.runner.newExecution(job.Command, &attached.Sandbox, attendant, l.meter)
	l.execution.hasTemplate = job.kept.Template != ""

	if job.Detached && !handle.Logged {
		return hint.New("the sandbox has no log for the output of a detached command",
			"use one that was made with --keep or --detach")
	}
	secrets := job.env.secrets()
	attached.ShareSecrets(ctx, secrets)
	if job.Detached {
		if err := l.execution.openSessionLog(ctx, secret.NewMasker(secrets)); err != nil {
			return err
		}
	}
	hasSSHConfig := len(job.kept.Hosts) > 0
	if err := l.execution.openGateway(ctx, hasSSHConfig); err != nil {
		return err
	}
	if err := l.meter.startClock(&attached.Sandbox); err != nil {
		return err
	}
	return l.meter.begin(&attached.Sandbox)
}

func (l *execLifecycle) execute(ctx context.Context, result Result) (Result, error) {
	var onStart func()
	if l.job.Detached {
		onStart = func() {
			l.recordStart() // This comes first, so that `sandbox status` knows the command as soon as the user does.
			l.caller.OnDetach(result)
		}
	}
	return l.execution.execute(ctx, result, l.job.Workdir, onStart)
}

// finish syncs the command's changes, even if the command has failed with err.
func (l *execLifecycle) finish(ctx context.Context, result Result, err error) (Result, error) {
	result = l.execution.closeGateway(result)
	result.Spend = l.meter.end(result.Outcome, err)
	kept := result.Changes.Kept
	syncErr := l.caller.Signals.Cleanup(ctx, func(ctx context.Context) (err error) {
		result.Changes, err = l.attached.Finish(ctx)
		return err
	})
	result.Changes.Kept = kept
	err = cmp.Or(err, result.withCause(syncErr))
	l.recordEnd(result.end(err))
	return result, err
}

func (l *execLifecycle) recordStart() {
	entry, err := l.attached.Dir().Execs().Begin(cmp.Or(l.job.programName(), "shell"))
	if err != nil {
		l.runner.Log.Warnf("`parallel-cc sandbox status` will not show this command: %v", err)
		return
	}
	l.journalEntry = entry
}

// recordEnd records and logs the end of a detached command, for which nobody is waiting.
func (l *execLifecycle) recordEnd(end session.End) {
	entry := l.journalEntry
	if entry == nil {
		return
	}
	verdict := fmt.Sprintf("exited with %d", end.ExitCode)
	if end.Reason() != session.Exited {
		verdict = fmt.Sprintf("ended with %d (%s)", end.ExitCode, end.Reason())
	}
	l.runner.Log.Infof("the detached command %s, run by process %d, %s", entry.Program, entry.PID, verdict)
	if err := entry.Finish(end); err != nil {
		l.runner.Log.Warnf("its end could not be recorded, so it shows as failed: %v", err)
	}
}
