package run

import (
	"context"
	"path"
	"strings"

	"parallel-cc/internal/config"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace"
)

// visit is start in a container of the user's own. It has the checkout only as
// a copy, and only if that is asked for, in a directory that goes afterwards.
func (r *run) visit(ctx context.Context) (err error) {
	if !r.Provider.Capabilities().ExistingContainers {
		return unsupported(r.Provider, "run in a container that exists")
	}
	var work *workspace.Workspace
	if r.Config.Sandbox.Workspace == config.WorkspaceCopy {
		if work, _, err = r.prepare(ctx, approach{copied: true}); err != nil {
			return err
		}
	}
	spec := provider.Spec{ID: r.session.ID, Container: r.Container, User: r.Config.Sandbox.User}
	if r.instance, err = r.Provider.Create(ctx, spec); err == nil {
		r.box, err = client.Connect(ctx, r.Provider, spec.ID)
	}
	if err != nil {
		return err
	}
	r.Log.Warnf("%s is your own container: parallel-cc's hardening, limits and network rules do not apply there", r.Container)
	r.plan.Image, r.plan.User, r.plan.Workspace = r.instance.Applied.Image, r.instance.Applied.User, "none"
	if r.plan.Workdir = r.Workdir; work == nil || r.DryRun {
		return nil
	}
	root := path.Join(path.Dir(r.instance.Applied.Guest), "parallel-cc-"+string(spec.ID))
	work.Sandbox.Container, r.plan.Workspace = r.Container, config.WorkspaceCopy
	work.Relocate(root, r.instance.Applied.Guest)
	if !path.IsAbs(r.Workdir) {
		r.plan.Workdir = path.Join(root, strings.TrimPrefix(r.Checkout.Dir, provider.WorkspaceDir), r.Workdir)
	}
	return r.furnish(ctx, work)
}
