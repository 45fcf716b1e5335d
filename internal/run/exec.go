package run

import (
	"cmp"
	"context"
	"fmt"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/session"
)

// Exec runs a command in an existing sandbox, syncs its changes, and leaves the sandbox running. The error is a
// failure of parallel-cc and not of the command. The result is valid after an error.
func (r Runner) Exec(ctx context.Context, job ExecJob, caller Caller) (Result, error) {
	return r.exec(ctx, job, caller, nil)
}

func (r Runner) exec(ctx context.Context, job ExecJob, caller Caller, restart *restart) (Result, error) {
	meter, err := r.newMeter(job.Command, nil)
	if err != nil {
		return Result{}, err
	}
	current := &execLifecycle{runner: r, job: job, caller: caller, meter: meter, restart: restart}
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
	// restart is nil unless the command takes the place of the sandbox's first one.
	restart *restart
}

// attach brings the sandbox to the point where the command can run in it.
func (l *execLifecycle) attach(ctx context.Context) error {
	job := l.job
	handle := job.handle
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
		return hint.New("--detach cannot be used with this sandbox, which has no log to hold the command's output",
			"remove --detach, or use a sandbox that was created with --keep or --detach")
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
	switch {
	case l.restart != nil:
		var stopServing func()
		result.Ports, stopServing = l.restart.servePorts(l.attached, l.job, l.runner.Log)
		defer stopServing()
		onStart = func() { l.caller.OnDetach(result) }
	case l.job.Detached:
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
	err = cmp.Or(err, result.withCause(syncErr), result.commitHookError())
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
	verdict := fmt.Sprintf("exited with code %d", end.ExitCode)
	if end.Reason() != session.Exited {
		verdict = fmt.Sprintf("ended with code %d (%s)", end.ExitCode, end.Reason())
	}
	l.runner.Log.Infof("the detached command %s (parallel-cc process %d) %s", entry.Program, entry.PID, verdict)
	if err := entry.Finish(end); err != nil {
		l.runner.Log.Warnf("could not record the command's exit code, so it will show as failed: %v", err)
	}
}
