package docker

import (
	"context"
	"path"
	"path/filepath"
	"slices"

	"github.com/docker/docker/api/types/mount"

	"parallel-cc/internal/accounts"
	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/provider"
)

// planner makes the containerPlan for one sandbox, and prepares what the plan refers to:
// the network, the support directory, the direct socket and the volumes.
type planner struct {
	engine  *engine
	spec    provider.Spec
	state   *sandboxState
	creator containerCreator
	guests  binary.Store
	cache   cacheDir
}

// plan completes the result of planSettings for an image.
func (p planner) plan(ctx context.Context, settings containerPlan, image imageInfo) (*containerPlan, error) {
	plan := &settings
	plan.image = image
	guest, err := p.guests.Path(ctx, image.arch)
	if err != nil {
		return nil, err
	}
	dirs := newImageDirsReader(p.creator, p.cache, image.id, hostPathTargets(p.spec))
	files, err := loadImageFiles(ctx, p.creator, p.cache, image.id, dirs.readFrom)
	if err != nil {
		return nil, err
	}
	plan.lacksTmp = files.LacksTmp
	plan.lacksZones = files.LacksZones
	plan.directSocket = p.openDirectSocket(plan.engine)
	users, err := p.resolveUser(plan, files.Accounts)
	if err != nil {
		return nil, err
	}
	plan.hostPaths, err = resolveHostPaths(ctx, plan, dirs)
	if err != nil {
		return nil, err
	}
	supportDir, err := ensureSupportDir(p.cache, guest, users)
	if err != nil {
		return nil, err
	}
	if err := p.resolveMounts(ctx, plan, supportDir); err != nil {
		return nil, err
	}
	return plan, nil
}

// planSettings checks the runtime, the limits and the network against what the engine offers.
func (p planner) planSettings(ctx context.Context, info engineInfo) (containerPlan, error) {
	if err := info.checkRuntime(p.spec.Runtime); err != nil {
		return containerPlan{}, &provider.SettingError{Setting: "runtime", Err: err}
	}
	limits, warning, err := fitLimits(info, p.spec.Limits)
	if err != nil {
		return containerPlan{}, err
	}
	if warning != "" {
		p.engine.api.log.Warnf("%s", warning)
	}
	network, err := p.engine.networks.resolve(ctx, p.spec.Network)
	if err != nil {
		return containerPlan{}, err
	}
	return containerPlan{
		spec:            p.spec,
		labels:          p.engine.labels,
		engine:          info,
		limits:          limits,
		network:         network.mode,
		internalNetwork: network.internal,
	}, nil
}

// openDirectSocket listens on a direct socket and returns its host path, or returns "" if the guest is to use stdio.
// Whether the container shares the host's kernel is a guess, but a wrong "no" costs only speed.
// gVisor has a kernel of its own, and refuses to mount a socket.
func (p planner) openDirectSocket(info engineInfo) string {
	api := p.engine.api
	sharesKernel := info.runsOnHost(api.machine, api.endpoint) && info.usesEngineKernel(p.spec.Runtime)
	// A checkpoint cannot save a guest that holds a listener of the host.
	mayBeCheckpointed := p.spec.Keep && info.Experimental
	if !sharesKernel || p.spec.Scratch == "" || mayBeCheckpointed || p.spec.Remote {
		return ""
	}
	listener, socket, err := listenDirect(p.spec.Scratch)
	if err != nil {
		api.log.Debugf("cannot open a direct socket to the guest, so using the container's stdio: %v", err)
		return ""
	}
	p.state.listener = listener
	p.state.socketDir = filepath.Dir(socket)
	return socket
}

// resolveUser chooses the sandbox's user, and returns the image's accounts with that user added.
func (p planner) resolveUser(plan *containerPlan, image accounts.Files) (accounts.Files, error) {
	machine := p.engine.api.machine
	user, err := resolveUser(p.spec.User, hostIdentity(plan.engine, machine), image)
	if err != nil {
		return accounts.Files{}, &provider.SettingError{Setting: "user", Err: err}
	}
	preferredName := ""
	if user.isHost {
		preferredName = machine.username()
	}
	users, name := image.WithUser(user.uid, user.gid, preferredName)
	plan.user = user
	plan.userName = name
	// Root keeps the image's own account files, which useradd and apt must be able to replace.
	plan.replaceAccounts = user.uid != 0 || !image.HasRoot()
	if user.isHost && !plan.engine.Rootless && !plan.engine.SharesFilesAsRoot {
		plan.groups = checkoutGroups(p.spec.Mounts)
		users = p.addHostGroups(plan, users)
	}
	return users, nil
}

// checkoutGroups returns the supplementary groups that the host's user needs in order to write a mounted checkout.
func checkoutGroups(mounts []provider.Mount) []string {
	index := slices.IndexFunc(mounts, func(m provider.Mount) bool { return m.Target == provider.WorkspaceDir })
	if index < 0 {
		return nil
	}
	return sharedGroups(mounts[index].Source)
}

// resolveMounts chooses the container's mounts, and creates the volumes among them.
func (p planner) resolveMounts(ctx context.Context, plan *containerPlan, supportDir string) error {
	setup := volumeSetup{engine: p.engine, state: p.state, creator: p.creator, cache: p.cache, plan: plan}
	var err error
	if p.spec.Remote {
		plan.mounts, err = remoteMounts(ctx, setup, supportDir)
	} else {
		plan.mounts, err = localMounts(ctx, p.engine, plan, supportDir)
	}
	if err != nil {
		return err
	}
	volumes, err := setup.writableVolumes(ctx)
	if err != nil {
		return err
	}
	plan.mounts = append(plan.mounts, volumes...)
	return nil
}

// localMounts returns the bind mounts for an engine that can see the host's files.
func localMounts(ctx context.Context, e *engine, plan *containerPlan, supportDir string) ([]mount.Mount, error) {
	api := e.api
	if api.podman && !api.endpoint.isLocal() {
		return nil, bindUnavailableError("Podman runs on another machine")
	}
	sockets := engineSockets(api.machine, api.endpoint)
	mounts, err := hostMounts(plan, supportDir, sockets)
	if err != nil {
		return nil, err
	}
	if err := makeCacheMountPoints(plan); err != nil {
		return nil, err
	}
	mounts, err = translateForEngine(ctx, e, plan.engine, mounts, sockets)
	if err != nil {
		return nil, err
	}
	return bindMounts(plan.engine, api.machine.OS, mounts)
}

// remoteMounts uploads the support directory to an engine that cannot see the host's files, and returns its mounts.
func remoteMounts(ctx context.Context, setup volumeSetup, supportDir string) ([]mount.Mount, error) {
	if requested := setup.plan.spec.Mounts; len(requested) > 0 {
		err := bindUnavailableError("cannot mount " + requested[0].Source)
		return nil, &provider.SettingError{Setting: "mount", Err: err}
	}
	uploaded, err := setup.uploadSupportDir(ctx, supportDir)
	if err != nil {
		return nil, err
	}
	support := volumeMount(uploaded.Name, supportMountPoint)
	support.ReadOnly = true
	mounts := []mount.Mount{support}
	for _, name := range setup.plan.etcFiles() {
		// Before API 1.45, a single file of a volume can be mounted only by its path on the engine's machine.
		mounts = append(mounts, mount.Mount{
			Type:     mount.TypeBind,
			Source:   path.Join(uploaded.Mountpoint, name),
			Target:   "/etc/" + name,
			ReadOnly: true,
		})
	}
	return mounts, nil
}
