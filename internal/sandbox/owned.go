package sandbox

import (
	"context"
	"sync"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// Owned is a sandbox whose session this process owns. After Manager.Begin, the caller must call Finish and Close,
// whichever step fails.
type Owned struct {
	Sandbox
	spec    Spec
	session *session.Session
	source  source
	// provisioner is set by Start. It is nil if the sandbox gets no workspace.
	provisioner *workspace.Provisioner
	// sweep is nil unless this run started one.
	sweep *backgroundSweep
	// warm is nil unless the spec asks for warm sandboxes.
	warm *warmPool
	// audit is nil unless an audit has begun.
	audit *runningAudit
	// keepSession is set by Finish if the session must stay, because the sandbox or some of its changes do.
	keepSession bool
	// leftToWorker is set by Finish if the sandbox has no process left, and a pool worker will remove it.
	leftToWorker bool
}

// Begin records the session of a new sandbox, and makes this process its owner. precheck may be nil.
func (m Manager) Begin(ctx context.Context, spec Spec, precheck Precheck) (*Owned, error) {
	strategies, err := mountStrategies(m.Provider, spec.Workspace)
	if err != nil {
		return nil, err
	}
	o := &Owned{spec: spec}
	planner := planner{state: m.State, spec: spec, precheck: precheck}
	switch {
	case spec.Group != nil:
		o.source = spec.Group.taskSource(m, planner, strategies)
	case spec.Container != nil:
		m.recoverCheckout(ctx, spec)
		o.source = containerSource{manager: m, planner: planner}
	case spec.Warm != nil:
		m.recoverCheckout(ctx, spec)
		o.warm = newWarmPool(ctx, m, spec)
		o.session, o.source = o.warm.claim(ctx, planner)
		if o.source == nil {
			m.prefetch(ctx, spec)
		}
	default:
		m.prefetch(ctx, spec)
		m.recoverCheckout(ctx, spec)
	}
	if o.source == nil {
		o.source = freshSource{manager: m, planner: planner, strategies: strategies, onCreated: o.startSweep}
	}
	if o.session == nil {
		o.session, err = m.locks().beginSession(ctx, spec.record(ctx, m.Provider))
		if err != nil {
			o.warm.close()
			return nil, err
		}
	}
	o.Sandbox = Sandbox{
		manager: m,
		dir:     o.session.Dir,
		record:  o.session.Record,
		privacy: workspace.Privacy{Agent: spec.Agent, HideSecrets: spec.Agent, Credentials: spec.Workspace.Credentials},
	}
	return o, nil
}

// prefetch lets the provider's queries overlap with the inspection of the checkout.
func (m Manager) prefetch(ctx context.Context, spec Spec) {
	if prefetcher := m.Provider.Features().Prefetcher; prefetcher != nil {
		prefetcher.Prefetch(ctx, spec.Settings.Image)
	}
}

// Start creates the sandbox, connects to its guest, and verifies its mounts.
func (o *Owned) Start(ctx context.Context) error {
	conn, err := o.source.start(ctx, o.ID())
	o.applied = conn.applied
	if err != nil {
		return err
	}
	o.guest = conn.guest
	o.provisioner = conn.provisioner
	if o.warm != nil {
		o.warm.ensureWorker(conn.provisioner.Record())
	}
	return nil
}

// startSweep starts the run's one sweep, which then overlaps with the start of its sandbox. A pool worker sweeps for
// the runs that are connected to it, as a batch does for its tasks.
func (o *Owned) startSweep(ctx context.Context) {
	if o.sweep == nil && (o.warm == nil || o.warm.worker == nil) {
		o.sweep = o.manager.startSweep(ctx)
	}
}

// PlannedWorkspace returns the workspace that Provision will give the sandbox, or nil if there will be none.
func (o *Owned) PlannedWorkspace() *workspace.Record {
	if o.provisioner == nil {
		return nil
	}
	return o.provisioner.Record()
}

// Provision uploads a copied workspace, and records either kind. From then on the sandbox may hold changes, which
// survive a `kill -9`.
func (o *Owned) Provision(ctx context.Context) error {
	if o.provisioner == nil {
		return nil
	}
	defer o.PrintWarnings()
	home := o.gitHomeFiles(ctx)
	if !o.applied.Cache {
		home = append(home, client.File{Name: ".cache/"})
	}
	var homeWritten sync.WaitGroup
	homeWritten.Go(func() { o.WriteHome(ctx, home...) })
	defer homeWritten.Wait()
	work := o.provisioner.Record()
	if err := o.completeWorkspace(ctx); err != nil {
		return err
	}
	if err := work.Save(); err != nil {
		return err
	}
	o.work = work
	if err := o.pinBaseCommits(ctx); err != nil {
		return err
	}
	// The review sees a copy's changes when they are collected. It needs a scan only for those that reach the
	// checkout earlier, through the bind mount or through a sync.
	if o.spec.Agent && (!work.Copy || (o.spec.Lifetime.IsShared() && !work.NoApply)) {
		o.before = workspace.ScanFiles(ctx, work)
	}
	o.manager.Log.Debugf("the workspace is ready")
	return nil
}

// completeWorkspace does the part of the provisioning that needs the guest.
func (o *Owned) completeWorkspace(ctx context.Context) error {
	if o.provisioner.Record().Copy {
		return o.provisioner.Upload(ctx, o.guest, o.applied.Workdir, o.manager.Log)
	}
	return o.provisioner.AdaptGitToMount(ctx, o.guest)
}

// pinBaseCommits keeps `git gc` on the host from deleting the commits that the sandbox builds on.
func (o *Owned) pinBaseCommits(ctx context.Context) error {
	pending := o.changes().pending()
	switch {
	case o.spec.Lifetime.IsShared():
		return pending.Pin(ctx)
	case o.spec.Group != nil:
		return nil // The group's pins cover all its tasks.
	case o.spec.Agent, o.work.NoApply:
		return pending.Pin(ctx) // Such a run, or its pending changes, will probably last a while.
	}
	pending.PinLater(ctx)
	return nil
}

// PrintWarnings tells the user what the workspace lacks. Provision calls it, so only a dry run needs to.
func (o *Owned) PrintWarnings() {
	if o.provisioner != nil {
		printWorkspaceWarnings(o.manager.Log, o.provisioner, o.spec.Agent)
	}
}

func printWorkspaceWarnings(log Log, provisioner *workspace.Provisioner, agent bool) {
	for _, warning := range provisioner.Warnings() {
		log.Warnf("%s", warning)
	}
	secrets := provisioner.HiddenSecrets()
	if len(secrets) == 0 {
		return
	}
	logf := log.Debugf
	if agent {
		logf = log.Infof
	}
	logf("secret files hidden from the sandbox: %s; use --show PATH to make one visible", workspace.Summarize(secrets))
}

// RecordHandle stores the provider's name for the sandbox, which a run with a log shows after its sandbox is gone.
func (o *Owned) RecordHandle() error {
	o.session.Sandbox = o.applied.Handle
	o.record = o.session.Record
	return o.session.Save()
}

// MarkReady lets other processes use the sandbox.
func (o *Owned) MarkReady() error { return o.session.MarkReady() }

// RecordEnd records how the run ended. It may be called again, if a later step changes the verdict.
func (o *Owned) RecordEnd(end session.End) {
	recorded := o.session.End
	if recorded != nil && recorded.ExitCode == end.ExitCode && recorded.Reason() == end.Reason() {
		return
	}
	o.session.End = &end
	o.record = o.session.Record
	if o.session.Logged { // Any other session is about to be removed, or else is saved by Close.
		_ = o.session.Save() // Without a recorded end, the run shows as failed.
	}
}
