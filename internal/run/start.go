package run

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/workspace"
)

// approach is one way to give a sandbox the checkout.
type approach struct{ copied, remote bool }

// approaches are tried in turn, while the engine cannot see what one needs.
func (r *run) approaches() ([]approach, error) {
	all := []approach{{}, {copied: true}, {copied: true, remote: true}}
	_, canCopy := r.Provider.(provider.FileKeeper)
	switch mode := r.Config.Sandbox.Workspace; {
	case mode == config.WorkspaceBind && r.NoApply:
		return nil, hint.New("--no-apply cannot hold back changes to a checkout that is mounted", "use --workspace copy")
	case mode == config.WorkspaceBind:
		return all[:1], nil
	case !canCopy:
		return nil, hint.New("the provider "+r.Provider.Name()+" cannot copy a checkout", "use --workspace bind")
	case mode == config.WorkspaceCopy || r.NoApply:
		return all[1:], nil
	}
	return all, nil
}

// start brings the sandbox up, to where a command can run in it.
func (r *run) start(ctx context.Context) (err error) {
	approaches, err := r.approaches()
	if err != nil {
		return err
	}
	if !r.DryRun { // first, so that this run starts from what a killed one left
		r.recoverCheckout(ctx, r.Checkout.Top)
	}
	if r.session, err = r.Store.Begin(r.Provider.Name(), r.Checkout.Top); err != nil {
		return err
	}
	var work *workspace.Workspace
	for i, how := range approaches {
		if work, err = r.try(ctx, how); !errors.Is(err, provider.ErrCannotSee) || i == len(approaches)-1 {
			break
		}
		r.Log.Debugf("trying another way: %v", err)
		r.disconnect()
		if err := r.Provider.Destroy(ctx, r.session.ID); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	r.sweepInBackground(ctx)
	if !r.DryRun {
		err = r.furnish(ctx, work)
	}
	for _, notice := range work.Notices {
		r.Log.Warnf("%s", notice)
	}
	return err
}

// try returns once the guest has answered.
func (r *run) try(ctx context.Context, how approach) (*workspace.Workspace, error) {
	work, spec, err := r.prepare(ctx, how)
	if err != nil {
		return nil, err
	}
	filled := make(chan error, 1)
	go func() { filled <- work.Fill(ctx) }() // behind the engine's own slowness
	if r.instance, err = r.Provider.Create(ctx, spec); err == nil {
		r.Log.Status("")
		r.Log.Debugf("created the sandbox %s, as user %s", spec.ID, r.instance.Applied.User)
		r.Config.Docker.Pull = provider.PullNever // a further try has the image
		r.box, err = sandbox.Connect(ctx, r.Provider, spec.ID)
	}
	if err == nil {
		r.Log.Debugf("the guest has answered")
		r.plan.apply(r.instance.Applied, how.copied)
		err = r.examine(ctx, how.copied)
	}
	if fillErr := <-filled; err == nil {
		err = fillErr
	}
	if err == nil && !how.copied && !r.instance.Applied.HostUser {
		work.ForbidGit("the command runs as another user than you, and so do the files that it writes here")
	}
	return work, err
}

func (r *run) prepare(ctx context.Context, how approach) (work *workspace.Workspace, spec provider.Spec, err error) {
	settings := r.Config.Sandbox
	options := workspace.Options{
		Copy: how.copied, NoApply: r.NoApply, Hide: settings.Hide, Show: settings.Show, Exclude: r.Config.UploadIgnorePatterns,
		Mounts: settings.Mounts, GuestPath: provider.GuestPath,
	}
	options.Identity.Name, options.Identity.Email = settings.GitUser, settings.GitEmail
	if options.StateDir, err = fsutil.Resolve(r.Store.Dir); err == nil {
		work, err = workspace.Open(ctx, r.Checkout, workspaceDir(r.session), options)
	}
	if err == nil {
		r.plan.Mounts, err = work.Mounts()
	}
	if err != nil {
		return nil, spec, err
	}
	spec = r.Config.Spec()
	spec.ID, spec.Scratch, spec.Mounts = r.session.ID, workspaceDir(r.session), r.plan.Mounts
	spec.OwnWorkspace, spec.Remote = how.copied, how.remote
	work.Sandbox = workspace.Sandbox{Image: spec.Image, User: spec.User, Runtime: spec.Runtime, Remote: how.remote}
	if spec.Owner, err = r.Store.Owner(); err != nil {
		return nil, spec, fmt.Errorf("read the state directory: %w", err)
	}
	if !settings.NoCache {
		spec.Cache, err = r.Store.CacheDir(r.Checkout.Top)
	}
	return work, spec, err
}

// furnish gives the sandbox its files. From then on it may hold work.
func (r *run) furnish(ctx context.Context, work *workspace.Workspace) error {
	if err := r.furnishHome(ctx, work.UserConfig(ctx)); err != nil {
		r.Log.Debugf("HOME is left as the mounts have made it: %v", err)
	}
	if work.Copy {
		if err := work.Send(ctx, r.box, r.plan.Workdir, r.Log); err != nil {
			return err
		}
	}
	if err := work.Save(); err != nil {
		return err
	}
	r.work = work
	r.Log.Debugf("the workspace is ready")
	return nil
}

func (r *run) furnishHome(ctx context.Context, gitConfig string) error {
	// Never into a directory of the user's own.
	free := func(name string) bool {
		return !slices.ContainsFunc(r.plan.Mounts, func(m provider.Mount) bool {
			_, covered := fsutil.Below(m.Target, provider.HomeDir+"/"+name)
			return covered
		})
	}
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	var errs []error
	if name := ".cache"; !r.plan.Cache && free(name) {
		errs = append(errs, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o700, ModTime: time.Now()}))
	}
	if name := ".config/git/config"; free(name) {
		errs = append(errs, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(gitConfig)), ModTime: time.Now()}))
		_, err := archive.Write([]byte(gitConfig))
		errs = append(errs, err)
	}
	if err := errors.Join(append(errs, archive.Close())...); err != nil {
		return err
	}
	return r.box.Upload(ctx, provider.HomeDir, &content)
}
