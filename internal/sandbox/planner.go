package sandbox

import (
	"context"
	"fmt"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// planner reads the checkout, and works out what to ask the provider for. It creates no sandbox.
type planner struct {
	state session.StateDir
	spec  Spec
	// precheck may be nil.
	precheck Precheck
	// dirIsMounted means that a warm sandbox has already mounted files from the session's workspace directory.
	dirIsMounted bool
}

// plan is what one mountStrategy needs.
type plan struct {
	request     provider.Spec
	provisioner *workspace.Provisioner
}

// plan returns the plan for the session with the given id.
func (p planner) plan(ctx context.Context, id provider.ID, strategy mountStrategy) (plan, error) {
	dir := p.state.Session(id).WorkspaceDir()
	inspection, err := p.inspect(ctx, dir, strategy)
	if err != nil {
		return plan{}, err
	}
	if p.precheck != nil {
		if err := p.precheck(ctx, inspection); err != nil {
			return plan{}, err
		}
	}
	workspacePlan, err := inspection.Plan()
	if err != nil {
		return plan{}, err
	}

	request := p.spec.Settings
	request.ID = id
	request.Scratch = dir
	request.Mounts = workspacePlan.Mounts
	request.WorkspaceVolume = strategy.Copy
	request.Remote = strategy.Remote
	request.Keep = p.spec.Lifetime.IsShared()
	request.AutoRemove = p.spec.Lifetime != Kept
	request.WaitForCapacity = p.spec.Group != nil
	request.Owner, err = p.state.OwnerLabel()
	if err != nil {
		return plan{}, fmt.Errorf("read the state directory: %w", err)
	}
	request, err = p.withCache(request)
	if err != nil {
		return plan{}, err
	}
	info := workspace.SandboxInfo{
		Image:   request.Image,
		User:    request.User,
		Runtime: request.Runtime,
		Remote:  strategy.Remote,
	}.WithHostPaths(request)
	return plan{request: request, provisioner: workspace.NewProvisioner(workspacePlan, info)}, nil
}

func (p planner) inspect(ctx context.Context, dir string, strategy mountStrategy) (*workspace.Inspection, error) {
	if p.spec.Group != nil {
		return p.spec.Group.snapshot.Inspection(dir)
	}
	stateDir, err := fsutil.Resolve(p.state.Path)
	if err != nil {
		return nil, err
	}
	spec := p.spec.Workspace
	spec.Rules.StateDir = stateDir
	return workspace.Inspect(ctx, p.spec.Checkout, dir, workspace.InspectOptions{
		Copy:        strategy.Copy,
		NoApply:     spec.NoApply,
		Rules:       spec.Rules,
		HideSecrets: p.spec.Agent,
		Credentials: spec.Credentials,
		Mounts:      spec.Mounts,
		ReuseDir:    p.dirIsMounted,
		GitIdentity: spec.GitIdentity,
		GuestPath:   provider.GuestPath,
	})
}
