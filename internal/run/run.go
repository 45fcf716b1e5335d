package run

import (
	"context"
	"errors"
	"fmt"

	"parallel-cc/internal/deliver"
	"parallel-cc/internal/deliver/commit"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/tunnel"
)

// Run performs a job. However it ends, the sandbox is gone, kept on request, or left for the next sweep, and no change
// is lost. The error is a failure of parallel-cc and not of the command. The result is valid after an error.
func (r Runner) Run(ctx context.Context, job Job, caller Caller) (Result, error) {
	return r.run(ctx, job, attendant{Caller: caller, output: r.consoleOutput(job.Command)})
}

// attendant is whoever a run reports to: the user's terminal, or a batch.
type attendant struct {
	Caller
	output output
	// The remaining fields are set only by a batch.
	masker *secret.Masker
	share  *budget.Share
	// onCreated is called once the sandbox exists, and returns the directory to export its changes to.
	onCreated func(provider.ID) (dir string, err error)
}

func (r Runner) run(ctx context.Context, job Job, attendant attendant) (result Result, err error) {
	listeners, err := forward.Bind(job.settings.Sandbox.Publish)
	if err != nil {
		return Result{}, err
	}
	defer func() {
		if !result.KeepsForwarding() {
			listeners.Close()
		}
	}()
	meter, err := r.newMeter(job.Command, attendant.share)
	if err != nil {
		return Result{}, err
	}
	current := &lifecycle{runner: r, job: job, attendant: attendant, listeners: listeners, meter: meter}
	if job.Delivery.Commits() {
		current.reservation = job.Delivery.Reserve(r.Sandboxes.State, r.Log, job.Sandbox.DryRun)
		defer current.reservation.Release()
	}

	startErr := attendant.Signals.Interrupt(ctx, current.start)
	if current.owned == nil {
		return Result{}, startErr
	}
	defer current.owned.Close()
	result, err = current.execute(ctx, startErr)
	result, err = current.finish(ctx, result, err)
	if err == nil && job.Detached && result.mayKeepForwarding(job.Idle) {
		result.listeners = listeners
	}
	return result, err
}

// lifecycle is one run in progress. Its methods are the run's steps, in order: start, execute and finish.
type lifecycle struct {
	runner    Runner
	job       Job
	attendant attendant
	// listeners is nil if no port is published.
	listeners *forward.Set
	meter     *meter
	// reservation is nil unless the run commits to a branch.
	reservation *deliver.Reservation

	// The next three fields are set once the run has a session. From then on, finish must follow.
	owned         *sandbox.Owned
	execution     *execution
	stopKillWatch func()

	// branch is set once the sandbox has switched to the reserved branch.
	branch    *deliver.Branch
	exportDir string
}

// start brings the sandbox to the point where the command can run in it.
func (l *lifecycle) start(ctx context.Context) error {
	if err := l.begin(ctx); err != nil {
		return err
	}
	if err := l.create(ctx); err != nil {
		return err
	}
	if l.job.Sandbox.DryRun && l.job.Sandbox.Lifetime != sandbox.Kept {
		l.owned.PrintWarnings()
		return nil
	}
	if err := l.provision(ctx); err != nil {
		return err
	}
	if err := l.openSessionLog(ctx); err != nil {
		return err
	}
	if err := l.enterBranch(ctx); err != nil {
		return err
	}
	if !l.job.Sandbox.DryRun {
		if err := l.job.setup.runCommands(ctx, l.execution); err != nil {
			return err
		}
	}
	if !l.job.Idle {
		if err := l.execution.openGateway(ctx, false); err != nil {
			return err
		}
	}
	if err := l.owned.BeginAudit(ctx, l.job.auditContext()); err != nil {
		return err
	}
	if err := l.share(ctx); err != nil {
		return err
	}
	if !l.job.Idle {
		if err := l.meter.begin(&l.owned.Sandbox); err != nil {
			return err
		}
	}
	return l.owned.MarkReady()
}

// begin records the session.
func (l *lifecycle) begin(ctx context.Context) error {
	var precheck sandbox.Precheck
	if l.reservation != nil {
		precheck = l.reservation.Check
	}
	owned, err := l.runner.manager(l.job.Timeout).Begin(ctx, l.job.Sandbox, precheck)
	if err != nil {
		return err
	}
	l.owned = owned
	l.stopKillWatch = l.attendant.Signals.WatchKill(owned.Dir().KillRequested)
	l.execution = l.runner.newExecution(l.job.Command, &owned.Sandbox, l.attendant, l.meter)
	l.execution.hasTemplate = l.job.setup != nil
	return nil
}

// create starts the sandbox.
func (l *lifecycle) create(ctx context.Context) error {
	startErr := l.owned.Start(ctx)
	clockErr := l.meter.startClock(&l.owned.Sandbox) // A sandbox that failed to start has cost money too.
	if err := errors.Join(startErr, clockErr); err != nil {
		return err
	}
	if l.attendant.onCreated != nil {
		dir, err := l.attendant.onCreated(l.owned.ID())
		if err != nil {
			return err
		}
		l.exportDir = dir
	}
	// Only now is the sandbox's user known, who may be unable to write to git.
	if work := l.owned.PlannedWorkspace(); work != nil && l.reservation != nil {
		if err := deliver.CheckWritable(work); err != nil {
			l.owned.PrintWarnings()
			return err
		}
	}
	return nil
}

// provision gives the sandbox the checkout, and the files of a captured template.
func (l *lifecycle) provision(ctx context.Context) error {
	if err := l.owned.Provision(ctx); err != nil {
		return err
	}
	if l.job.setup == nil {
		return nil
	}
	return l.job.setup.copySeeds(ctx, l.execution)
}

func (l *lifecycle) openSessionLog(ctx context.Context) error {
	if !l.job.Sandbox.Description.Logged {
		return nil
	}
	secrets := l.job.env.secrets()
	masker := l.attendant.masker
	if masker == nil {
		masker = secret.NewMasker(secrets)
	}
	if err := l.execution.openSessionLog(ctx, masker); err != nil {
		return err
	}
	if !l.job.Sandbox.Lifetime.IsShared() { // A shared sandbox stores all its variables for later commands.
		l.owned.ShareSecrets(ctx, secrets)
	}
	return l.owned.RecordHandle()
}

func (l *lifecycle) enterBranch(ctx context.Context) error {
	if l.reservation == nil || l.job.Idle {
		return nil
	}
	branch, err := l.reservation.Enter(ctx, l.owned.Guest(), l.owned.Workspace(), l.runner.Umask)
	if errors.Is(err, commit.ErrNoGit) {
		source := l.execution.explainer().programSource()
		return hint.New(fmt.Sprintf("cannot switch to branch %s: %s does not have git", l.reservation.Name(), source),
			"make git available in the sandbox, or remove --branch and --git-live")
	}
	l.branch = branch
	return err
}

// share lets other processes use a sandbox that is kept or detached.
func (l *lifecycle) share(ctx context.Context) error {
	if !l.job.Sandbox.Lifetime.IsShared() {
		return nil
	}
	settings := l.job.settings
	inheritance := sandbox.Inheritance{
		Variables:  l.job.env.named,
		DefaultEnv: l.execution.defaultEnv(),
		Hosts:      l.job.allowedHosts(),
		Workdir:    settings.Sandbox.Workdir,
		Budget:     settings.Budget.PerSessionDefault,
		Template:   l.job.setup.name(),
	}
	if settings.Sandbox.TimeoutSet { // A prompt's default timeout is for that prompt alone.
		inheritance.Timeout = l.job.Timeout
	}
	if err := l.owned.Share(ctx, inheritance); err != nil {
		return err
	}
	// From now on `sandbox kill` has the guest send SIGTERM, and a second one might cut a clean exit short.
	l.stopKillWatch()
	if l.owned.Dir().KillRequested() {
		return signals.InterruptedError{Signal: tunnel.SIGTERM}
	}
	return nil
}

// execute runs the command, unless the start has failed with startErr, or the job is idle.
func (l *lifecycle) execute(ctx context.Context, startErr error) (Result, error) {
	result := l.newResult()
	if errors.Is(startErr, supervise.ErrTimedOut) { // The template's set-up has used up the command's time.
		result.Outcome = supervise.Outcome{Reason: session.TimedOut, ExitCode: supervise.ExitTimeout, Problem: startErr}
		return result, nil
	}
	if startErr != nil || l.job.Idle {
		return result, startErr
	}
	if len(result.Ports) > 0 {
		for _, port := range result.Ports {
			l.runner.Log.Tipf("port %d is available at %s", port.Port, port.URL)
		}
		stopServing := l.owned.ServePorts(l.listeners, result.Ports)
		defer stopServing()
	}
	var onStart func()
	if l.job.Detached {
		onStart = func() { l.attendant.OnDetach(result) }
	}
	return l.execution.execute(ctx, result, l.owned.Applied().Workdir, onStart)
}

func (l *lifecycle) newResult() Result {
	spec := l.job.Sandbox
	result := l.execution.newResult()
	result.Plan.Template = l.job.setup.name()
	result.Plan.Keep = spec.Lifetime == sandbox.Kept
	if spec.Container != nil {
		result.Plan.Container = spec.Container.Name
		result.Plan.Image = l.owned.Applied().Image
	}
	if l.reservation != nil {
		result.Plan.Branch = l.reservation.Name()
	}
	if l.listeners != nil {
		result.Ports = l.listeners.Ports(l.job.settings.PreviewURL, string(l.owned.ID()), spec.Description.Name)
	}
	return result
}

// finish commits, applies and publishes the changes, and removes the sandbox. err is the run's failure so far, which
// must not keep any of the cleanup from happening.
func (l *lifecycle) finish(ctx context.Context, result Result, err error) (Result, error) {
	l.stopKillWatch()
	l.owned.RecordEnd(result.end(err))
	result = l.execution.closeGateway(result)
	delivery := delivery{branch: l.branch, owned: l.owned, signals: l.attendant.Signals}
	result = delivery.failIfInterrupted(result)

	finishErr := l.attendant.Signals.Cleanup(ctx, func(ctx context.Context) (err error) {
		result.Delivered = delivery.commit(ctx, result)
		result.Changes, err = l.owned.Finish(ctx, sandbox.FinishOptions{
			Idle:    l.job.Idle,
			Export:  sandbox.ExportOptions{Dir: l.exportDir, Branch: result.Delivered.Branch},
			Traffic: result.Traffic,
		})
		return err
	})
	err = errors.Join(err, result.withCause(finishErr), result.commitHookError())
	result = withImportFailure(result)
	result.Spend = l.meter.end(result.Outcome, err)

	// The session is held until the push is over, so that `sandbox kill` can end the push, and its failure is recorded.
	if err == nil && l.job.Delivery.Publishes() {
		result = delivery.publish(ctx, result)
	}
	l.owned.RecordEnd(result.end(err))
	l.runner.Log.Debugf("finished")
	return result, err
}
