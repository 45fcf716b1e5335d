package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Create implements provider.Provider.
func (p *Provider) Create(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	p.remember(spec.ID, &made{keep: spec.Keep, volume: spec.WorkspaceVolume})
	if err := p.labels().check(spec.Labels); err != nil {
		return provider.Instance{}, err
	}
	if err := p.awaitPrime(); err != nil {
		return provider.Instance{}, err
	}
	e, err := p.reach(ctx, spec.ID)
	if err != nil {
		return provider.Instance{}, err
	}
	if spec.Container != "" {
		return p.visit(ctx, e, spec)
	}
	b, err := p.draft(ctx, e, spec)
	if err != nil {
		return provider.Instance{}, err
	}
	config, host := b.containerConfig()
	handle, err := p.createContainer(ctx, e, spec.ID, config, host)
	if err != nil {
		return provider.Instance{}, fmt.Errorf("create the container: %w", explainCreate(err))
	}
	applied := provider.Applied{User: b.user.String(), Limits: b.limits, Cache: b.usesCache(), HostUser: b.user.isHost, Image: b.image.id, Guest: guestPath, Volumes: b.image.volumes}
	applied.HiddenPaths = b.socketCovers()
	return provider.Instance{ID: spec.ID, Handle: handle, State: provider.Created, Applied: applied}, nil
}

// draft makes every choice. What can be refused is, before anything slow.
func (p *Provider) draft(ctx context.Context, e *engine, spec provider.Spec) (b blueprint, err error) {
	b = blueprint{spec: spec, labels: p.labels()}
	if b.traits, err = e.traits(ctx); err != nil {
		return b, err
	}
	if err := b.traits.checkRuntime(spec.Runtime); err != nil {
		return b, &provider.SettingError{Setting: "runtime", Err: err}
	}
	var warning string
	if b.limits, warning, err = b.traits.fit(spec.Limits); err != nil {
		return b, err
	}
	if warning != "" {
		e.log.Warnf("%s", warning)
	}
	if b.network, err = p.resolveNetwork(ctx, e, spec.Network); err != nil {
		return b, err
	}
	image, err := p.ensureImage(ctx, e, spec.Image, spec.Pull)
	if err != nil {
		return b, err
	}
	guest, err := p.options.Guests.Path(ctx, image.arch)
	if err != nil {
		return b, err
	}
	found, err := p.surveyImage(ctx, e, spec, image.id)
	if err != nil {
		return b, err
	}
	if spec.Scratch != "" && !spec.Keep && !spec.Remote && e.sharesKernel(b.traits, spec.Runtime) {
		if p.recall(spec.ID).shortcut, b.shortcut, err = listenIn(spec.Scratch); err != nil {
			e.log.Debugf("the guest will use the engine's stream: %v", err)
		}
	}
	b.image, b.lacksTmp = image, found.LacksTmp
	return b, p.furnish(ctx, e, &b, guest, found.Accounts)
}

// furnish settles the user, and the files that the container is given.
func (p *Provider) furnish(ctx context.Context, e *engine, b *blueprint, guest string, image accounts) (err error) {
	if b.user, err = resolveUser(b.spec.User, b.traits.hostIdentity(e.machine), image); err != nil {
		return &provider.SettingError{Setting: "user", Err: err}
	}
	hostName := ""
	if b.user.isHost {
		hostName = e.machine.username()
		if i := slices.IndexFunc(b.spec.Mounts, isWorkspace); i >= 0 && !b.traits.rootless {
			b.groups = sharedGroups(b.spec.Mounts[i].Source)
		}
	}
	var users accounts
	users, b.userName = image.including(b.user, hostName)
	support, err := p.supportFiles(guest, users)
	if err != nil {
		return err
	}
	// Root keeps the image's own files, which useradd and apt must be able to replace.
	_, rootEntry, _ := image.Passwd.find("0")
	ownAccounts := b.user.uid != 0 || rootEntry == nil
	if b.spec.Remote {
		b.mounts, err = p.remoteMounts(ctx, e, b, support, ownAccounts)
	} else {
		b.mounts, err = localMounts(e, b, support, ownAccounts)
	}
	if err != nil {
		return err
	}
	volumes, err := p.ownVolumes(ctx, e, b)
	b.mounts = append(b.mounts, volumes...)
	return err
}

func localMounts(e *engine, b *blueprint, support string, ownAccounts bool) ([]mount.Mount, error) {
	if e.podman && !e.endpoint.isLocal() {
		return nil, cannotSee("Podman on another machine would create each missing path there")
	}
	mounts, err := b.hostMounts(support, ownAccounts, e.machine.sockets(e.endpoint))
	if err == nil {
		err = b.makeCachePoints()
	}
	if err != nil {
		return nil, err
	}
	return b.traits.binds(e.machine.OS, mounts)
}

func (p *Provider) remoteMounts(ctx context.Context, e *engine, b *blueprint, support string, ownAccounts bool) ([]mount.Mount, error) {
	if len(b.spec.Mounts) > 0 {
		return nil, &provider.SettingError{Setting: "mount", Err: cannotSee("it cannot mount " + b.spec.Mounts[0].Source)}
	}
	staged, dir, err := p.stageSupport(ctx, e, b, support)
	mounts := []mount.Mount{staged}
	for _, name := range b.etcFiles(ownAccounts) {
		// Before API 1.45, one file of a volume can be mounted only by its path.
		mounts = append(mounts, mount.Mount{Type: mount.TypeBind, Source: path.Join(dir, name), Target: "/etc/" + name, ReadOnly: true})
	}
	return mounts, err
}

func isWorkspace(m provider.Mount) bool { return m.Target == provider.WorkspaceDir }

func (t traits) checkRuntime(name string) error {
	switch {
	case name == "":
		return nil
	case t.podman:
		return hint.New("Podman ignores a runtime that is chosen for one container", "leave out --runtime, and set runtime in containers.conf")
	case !slices.Contains(t.runtimes, name) && !strings.HasPrefix(name, "io.containerd."):
		return hint.New(fmt.Sprintf("the engine has no runtime %q", name), "choose one of: "+strings.Join(t.runtimes, ", "))
	}
	return nil
}

func explainCreate(err error) error {
	if _, path, ok := strings.Cut(err.Error(), "bind source path does not exist: "); ok {
		return cannotSee("it has no " + path)
	}
	return err
}

// createContainer returns the container's id.
func (p *Provider) createContainer(ctx context.Context, e *engine, id provider.ID, config *container.Config, host *container.HostConfig) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	// The engine finishes a create that we walk away from, perhaps after our
	// clean-up has looked. So an interrupt waits a little for the answer.
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(3*time.Second, cancel) })()

	p.recall(id).requested.Store(true)
	sent := 0
	created, err := ask(patient, e, func(ctx context.Context) (container.CreateResponse, error) {
		sent++
		return e.ContainerCreate(ctx, config, host, nil, nil, containerName(id))
	})
	for _, warning := range created.Warnings {
		e.log.Debugf("the engine warns: %s", warning)
	}
	// Podman reports a name in use as an internal error.
	if errors.Is(err, errTimeout) || (sent > 1 && (cerrdefs.IsConflict(err) || cerrdefs.IsInternal(err))) {
		if handle := p.adopt(ctx, e, id); handle != "" {
			return handle, nil
		}
	}
	return created.ID, cmp.Or(context.Cause(ctx), err)
}

// adopt looks for the container of a create whose answer was lost.
func (p *Provider) adopt(ctx context.Context, e *engine, id provider.ID) string {
	ctx, cancel := context.WithTimeout(ctx, min(e.timeout, 10*time.Second))
	defer cancel()
	for {
		if found, _ := p.list(ctx, e, withLabel(p.labels().session(), string(id))); len(found) > 0 {
			e.log.Debugf("adopted the container whose create went unanswered")
			return found[0].Handle
		}
		if provider.Wait(ctx, backoff) != nil {
			return ""
		}
	}
}
