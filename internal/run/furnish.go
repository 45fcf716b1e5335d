package run

import (
	"context"
	"path"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace"
)

// moveIn furnishes a sandbox whose guest has answered.
func (r *run) moveIn(ctx context.Context, work *workspace.Workspace) (err error) {
	if r.Warm != nil {
		r.nextSpare = r.orderSpare(work)
	}
	if r.branch != nil { // which a sandbox of another user may have ruled out
		_, err = committable(work)
	}
	if err != nil || (r.DryRun && !r.Keep) {
		r.announce(work)
		return err
	}
	return r.furnish(ctx, work)
}

func (r *run) announce(work *workspace.Workspace) {
	for _, notice := range work.Notices {
		r.Log.Warnf("%s", notice)
	}
	tell := r.Log.Debugf
	if r.Agent {
		tell = r.Log.Infof
	}
	if secrets := work.Secrets(); len(secrets) > 0 {
		tell("hidden from the sandbox as secrets: %s; --show lets one in", workspace.Summarize(secrets))
	}
}

// furnish gives the sandbox its files. From then on it may hold work.
func (r *run) furnish(ctx context.Context, work *workspace.Workspace) (err error) {
	defer r.announce(work)
	r.furnishHome(ctx, client.File{Name: ".config/git/config", Content: work.UserConfig(ctx)})
	if work.Copy {
		if err := work.Send(ctx, r.box, r.plan.Workdir, r.Log); err != nil {
			return err
		}
	}
	if err := work.Save(); err != nil {
		return err
	}
	r.work = work
	if r.lasts() || (r.Task == nil && (r.Agent || r.NoApply)) { // it may last for long enough to meet a `git gc`
		err = work.Pin(ctx, string(r.session.ID))
	} else if r.Task == nil { // a batch pins for all its tasks
		work.PinLater(ctx, string(r.session.ID))
	}
	if err == nil && r.Template != nil {
		err = r.seed(ctx)
	}
	if r.Agent && r.lasts() && work.Copy && !work.NoApply { // its changes may come home bit by bit
		work.Watch(ctx)
	}
	r.Log.Debugf("the workspace is ready")
	return err
}

func (r *run) furnishHome(ctx context.Context, files ...client.File) {
	if r.Container != "" || len(files) == 0 {
		return
	}
	// Never into a directory of the user's own.
	covered := func(file client.File) bool {
		return slices.ContainsFunc(r.plan.Mounts, func(m provider.Mount) bool {
			_, below := fsutil.Below(m.Target, path.Join(provider.HomeDir, file.Name))
			return below
		})
	}
	if !r.plan.Cache && r.joined == nil {
		files = append(files, client.File{Name: ".cache/"})
	}
	if err := r.box.Put(ctx, provider.HomeDir, slices.DeleteFunc(files, covered)...); err != nil {
		r.Log.Debugf("HOME is left as the mounts have made it: %v", err)
	}
}
