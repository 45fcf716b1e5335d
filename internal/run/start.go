package run

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"parallel-cc/internal/config"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// approach is one way to give a sandbox the checkout.
type approach struct{ copied, remote bool }

// approaches are tried in turn, while the engine cannot see what one needs.
func (r *run) approaches() ([]approach, error) {
	all := []approach{{}, {copied: true}, {copied: true, remote: true}}
	canCopy := r.Provider.Features().Volumes != nil
	remote := !r.Provider.Capabilities().BindMounts
	switch mode := r.Config.Sandbox.Workspace; {
	case mode == config.WorkspaceBind && r.NoApply:
		return nil, hint.New("--no-apply cannot hold back changes to a checkout that is mounted", "use --workspace copy")
	case mode == config.WorkspaceBind && remote:
		return nil, &provider.SettingError{Setting: "workspace", Err: hint.New("the provider "+r.Provider.Name()+" cannot mount a checkout", "use copy, or auto")}
	case mode == config.WorkspaceBind:
		return all[:1], nil
	case !canCopy && mode == config.WorkspaceAuto && !r.NoApply:
		return all[:1], nil
	case !canCopy:
		return nil, hint.New("the provider "+r.Provider.Name()+" cannot copy a checkout", "use --workspace bind")
	case remote, r.Task != nil && r.Task.Group.remote.Load():
		return all[2:], nil
	case mode == config.WorkspaceCopy || r.NoApply:
		return all[1:], nil
	}
	return all, nil
}

// start brings the sandbox up, to where a command can run in it.
func (r *run) start(ctx context.Context, signals *signals) (err error) {
	approaches, err := r.approaches()
	if err != nil {
		return err
	}
	if primer := r.Provider.Features().Prefetcher; primer != nil && r.Task == nil && r.Warm == nil && r.Container == "" {
		primer.Prefetch(ctx, r.plan.Image) // while git is asked about the checkout
	}
	if !r.DryRun && r.Task == nil { // first, so that this run starts from what a killed one left
		r.recoverCheckout(ctx, r.Checkout.Top)
	}
	var spare *workspace.Workspace
	if r.Warm != nil {
		spare = r.claimSpare(ctx)
	}
	if spare == nil {
		if r.session, err = r.Store.Begin(ctx, r.record(ctx)); err != nil {
			return err
		}
	}
	id := r.session.ID
	switch r.stopHeeding = signals.heed(func() bool { return r.Store.Condemned(id) }); {
	case spare != nil:
		err = r.moveIn(ctx, spare)
	case r.Container != "":
		err = r.visit(ctx)
	default:
		err = r.create(ctx, approaches)
	}
	if err != nil || (r.DryRun && !r.Keep) {
		return err
	}
	if err := r.ready(ctx); err != nil {
		return err
	}
	return r.session.MarkReady()
}

func (r *run) record(ctx context.Context) session.Record {
	const maxPrompt = 1000 // characters
	prompt := secret.NewMasker(secret.Texts(r.plan.named)).Mask(r.Prompt)
	record := session.Record{
		Provider: r.Provider.Name(), Checkout: r.Checkout.Top, Name: r.Name, Labels: r.Config.Sandbox.Labels,
		Container: r.Container, Detached: r.Detach != nil, Prompt: fmt.Sprintf("%.*s", maxPrompt, prompt),
	}
	if record.Network = r.plan.Network; r.Container == "" {
		record.Image = r.plan.Image
	}
	if record.Logged = r.isLogged(); len(r.Args) > 0 {
		record.Program = path.Base(r.Args[0])
	}
	for _, mount := range r.Config.Sandbox.Mounts {
		record.Mounts = append(record.Mounts, mount.Target)
	}
	if r.Task != nil {
		record.OwnName = strings.HasPrefix(r.Name, r.Task.Group.ID().Short())
	}
	if travels := r.Provider.Features().ContextSwitcher != nil; r.lasts() || travels {
		record.Engine = locationOf(ctx, r.Provider)
	}
	return record
}

// ready takes a furnished sandbox the rest of the way.
func (r *run) ready(ctx context.Context) (err error) {
	if r.session.Logged {
		r.session.Sandbox = r.instance.Handle
		err = errors.Join(r.openLog(ctx), r.session.Save())
		r.shareSecrets(ctx)
	}
	if err == nil && r.branch != nil {
		if r.idle() {
			r.branch = nil
		} else if err = r.enterBranch(ctx); err != nil {
			r.branch = nil
		}
	}
	if err == nil && r.Template != nil && !r.DryRun {
		err = r.setUp(ctx)
	}
	if err == nil && !r.idle() {
		err = r.openGateway(ctx)
	}
	if err == nil && r.lasts() {
		err = r.establish(ctx)
	}
	if err != nil || r.idle() {
		return err
	}
	return r.openAccount()
}

// create tries each approach, and furnishes the sandbox that comes of it.
func (r *run) create(ctx context.Context, approaches []approach) (err error) {
	var work *workspace.Workspace
	for i, how := range approaches {
		if work, err = r.try(ctx, how); !errors.Is(err, provider.ErrBindUnavailable) || i == len(approaches)-1 {
			break
		}
		r.Log.Debugf("trying another way: %v", err)
		if r.Config.Sandbox.Pull == provider.PullAlways {
			r.Config.Sandbox.Pull = provider.PullMissing // once is enough
		}
		r.disconnect()
		if err := r.Provider.Destroy(ctx, r.session.ID); err != nil {
			return err
		}
	}
	if err == nil && r.Task != nil {
		r.Task.Group.remote.Store(work.Sandbox.Remote)
		r.Task.dir, err = r.Task.Up(r.session.ID)
	} else if err == nil {
		r.sweepInBackground(ctx)
	}
	if err != nil {
		return err
	}
	return r.moveIn(ctx, work)
}

// try returns once the guest has answered.
func (r *run) try(ctx context.Context, how approach) (*workspace.Workspace, error) {
	work, spec, err := r.prepare(ctx, how)
	if err != nil {
		return nil, err
	}
	return work, r.meet(ctx, work, func() (_ client.Dialer, err error) {
		if r.instance, err = r.Provider.Create(ctx, spec); err != nil {
			return nil, err
		}
		r.Log.Status("")
		r.Log.Debugf("created the sandbox %s, as user %s", spec.ID, r.instance.Applied.User)
		return r.Provider, r.startRent()
	})
}

// meet connects to the sandbox that obtain comes by, and checks that it has the checkout.
func (r *run) meet(ctx context.Context, work *workspace.Workspace, obtain func() (client.Dialer, error)) error {
	filled := make(chan error, 1)
	go func() { filled <- work.Fill(ctx) }() // behind the engine's own slowness
	dialer, err := obtain()
	if err == nil {
		r.box, err = client.Connect(ctx, dialer, r.session.ID)
	}
	if err == nil {
		r.Log.Debugf("the guest has answered")
		r.plan.apply(r.instance.Applied, work.Copy)
		err = r.examine(ctx, work.Copy)
	}
	if err == nil {
		err = r.verifyNewMounts(ctx, work)
	}
	if fillErr := <-filled; err == nil {
		err = fillErr
	}
	if err == nil && !work.Copy && !r.instance.Applied.HostUser {
		work.ForbidGit("the command runs as another user than you, and so do the files that it writes here")
	}
	return err
}

func (r *run) openWork(ctx context.Context, copied bool) (_ *workspace.Workspace, err error) {
	if r.Task != nil {
		return r.Task.Group.snapshot.Open(workspaceDir(r.session))
	}
	settings := r.Config.Sandbox
	options := workspace.Options{
		Copy: copied, NoApply: r.NoApply, Rules: workspace.Rules{Hide: settings.Hide, Show: settings.Show, Exclude: r.Config.UploadIgnorePatterns},
		Mounts: settings.Mounts, GuestPath: provider.GuestPath, HideSecrets: r.Agent, Watch: r.Agent, Credentials: r.credentialFiles(), Mounted: r.warm,
	}
	options.EnvFiles = r.envFilesInCheckout()
	options.Identity.Name, options.Identity.Email = settings.GitUser, settings.GitEmail
	if options.StateDir, err = fsutil.Resolve(r.Store.Dir); err != nil {
		return nil, err
	}
	return workspace.Open(ctx, r.Checkout, workspaceDir(r.session), options)
}

func (r *run) prepare(ctx context.Context, how approach) (work *workspace.Workspace, spec provider.Spec, err error) {
	if work, err = r.openWork(ctx, how.copied); err == nil {
		err = r.planBranch(ctx, work)
	}
	if err == nil {
		r.plan.Mounts, err = work.Mounts()
	}
	if err != nil {
		return nil, spec, err
	}
	spec = r.Config.Spec()
	spec.ID, spec.Scratch, spec.Mounts = r.session.ID, workspaceDir(r.session), r.plan.Mounts
	spec.WorkspaceVolume, spec.Remote, spec.Keep = how.copied, how.remote, r.lasts()
	spec.AutoRemove, spec.WaitForCapacity = !r.Keep, r.Task != nil
	work.Sandbox = workspace.Sandbox{Image: spec.Image, User: spec.User, Runtime: spec.Runtime, Remote: how.remote}
	if spec.Owner, err = r.Store.Owner(); err != nil {
		return nil, spec, fmt.Errorf("read the state directory: %w", err)
	}
	if !r.Config.Sandbox.NoCache {
		spec.Cache, err = r.Store.CacheDir(r.Checkout.Top)
	}
	return work, spec, err
}
