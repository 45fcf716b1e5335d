package sandbox

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hostcontainer"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// source is where an owned sandbox comes from: freshSource, warmSource, taskSource or containerSource.
type source interface {
	// start returns once the sandbox's guest has answered. After an error, the result has no guest, but still
	// describes whatever the provider created.
	start(ctx context.Context, id provider.ID) (connection, error)
}

// connection is a running sandbox that has yet to be provisioned.
type connection struct {
	guest   *client.Client
	applied Applied
	// provisioner is nil if the sandbox gets no workspace.
	provisioner *workspace.Provisioner
}

// freshSource has the provider create a sandbox.
type freshSource struct {
	manager    Manager
	planner    planner
	strategies []mountStrategy
	// onCreated, unless it is nil, is called each time that a sandbox has been created and is about to start.
	onCreated func(context.Context)
}

func (s freshSource) start(ctx context.Context, id provider.ID) (connection, error) {
	var bindErr error
	for i, strategy := range s.strategies {
		conn, err := s.startWith(ctx, id, strategy)
		if err == nil && bindErr != nil {
			s.warnOfCopyInContainer(bindErr)
		}
		if !errors.Is(err, provider.ErrBindUnavailable) || i == len(s.strategies)-1 {
			return conn, err
		}
		if !strategy.Copy {
			bindErr = err
		}
		s.manager.Log.Debugf("retrying with a copy of the checkout and fewer mounts: %v", err)
		if err := s.manager.Provider.Destroy(ctx, id); err != nil {
			return conn, err
		}
		if settings := &s.planner.spec.Settings; settings.Pull == provider.PullAlways {
			settings.Pull = provider.PullMissing // The first attempt has pulled the image.
		}
	}
	return connection{}, errors.New("the provider can neither mount nor copy a checkout")
}

// warnOfCopyInContainer explains a copy that the user did not ask for, if the host is a container. The steps of a CI
// job depend on each other's ignored files, and nobody is watching to see why those are missing.
func (s freshSource) warnOfCopyInContainer(bindErr error) {
	if _, inContainer := hostcontainer.Find("/"); !inContainer {
		return
	}
	s.manager.Log.Warnf("the checkout is copied, not mounted, so the sandbox lacks the files that git ignores, "+
		"such as node_modules (%v); to have it mounted, put the checkout and $%s on a volume that the engine shares; "+
		"--workspace copy turns this warning off", bindErr, session.HomeVariable)
}

func (s freshSource) startWith(ctx context.Context, id provider.ID, strategy mountStrategy) (connection, error) {
	plan, err := s.planner.plan(ctx, id, strategy)
	if err != nil {
		return connection{}, err
	}
	log := s.manager.Log
	connector := newConnector(log, s.manager.State.Session(id), s.planner.spec, plan)
	if !s.manager.Provider.Capabilities().SlowStart {
		connector.beginPreparing(ctx)
	}
	instance, err := s.manager.Provider.Create(ctx, plan.request)
	if err != nil {
		connector.abandon()
		return connection{}, err
	}
	log.Status("")
	log.Debugf("created sandbox %s with user %s", id, instance.Applied.User)
	if s.onCreated != nil {
		s.onCreated(ctx)
	}
	return connector.connect(ctx, s.manager.Provider, instance)
}

// containerSource enters a container of the user's own. That container gets the checkout only as a copy, only on
// request, and in a directory that is deleted afterwards.
type containerSource struct {
	manager Manager
	planner planner
}

func (s containerSource) start(ctx context.Context, id provider.ID) (connection, error) {
	spec := s.planner.spec
	p := s.manager.Provider
	if !p.Capabilities().ExistingContainers {
		return connection{}, UnsupportedError(p, "run in an existing container")
	}
	var conn connection
	if spec.Workspace.Mode == config.WorkspaceCopy {
		plan, err := s.planner.plan(ctx, id, mountStrategy{Copy: true})
		if err != nil {
			return connection{}, err
		}
		conn.provisioner = plan.provisioner
		conn.applied.Mounts = plan.request.Mounts
	}
	instance, err := p.Create(ctx, provider.Spec{ID: id, Container: spec.Container.Name, User: spec.Settings.User})
	if err != nil {
		return connection{}, err
	}
	conn.applied.Image = instance.Applied.Image
	conn.applied.User = instance.Applied.User
	conn.applied.Guest = instance.Applied.Guest
	conn.applied.Handle = instance.Handle
	conn.applied.CreatedAt = time.Now()
	conn.applied.Workspace = NoWorkspace
	conn.applied.Workdir = spec.Container.Workdir
	conn.guest, err = client.Connect(ctx, p, id)
	if err != nil {
		return conn, err
	}
	s.manager.Log.Warnf("%s is an existing container, so parallel-cc's hardening, "+
		"limits and network rules do not apply to it", spec.Container.Name)
	if conn.provisioner == nil || spec.DryRun {
		conn.provisioner = nil
		return conn, nil
	}

	// The directory that could take the guest is known to be writable.
	root := path.Join(path.Dir(instance.Applied.Guest), "parallel-cc-"+string(id))
	conn.provisioner.UseContainer(spec.Container.Name, root, instance.Applied.Guest)
	conn.applied.Workspace = config.WorkspaceCopy
	if !path.IsAbs(spec.Container.Workdir) {
		conn.applied.Workdir = path.Join(root, strings.TrimPrefix(spec.Container.CheckoutDir, provider.WorkspaceDir),
			spec.Container.Workdir)
	}
	return conn, nil
}
