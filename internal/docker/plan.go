package docker

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// hostname is the host name inside a container, unless the container is on the host's network.
const hostname = "sandbox"

// containerPlan is a Spec with every choice made. Its methods are pure functions,
// and golden files pin the hardened configuration that they produce.
type containerPlan struct {
	spec   provider.Spec
	engine engineInfo
	labels labelPrefix
	limits provider.Limits
	// network is the engine's network mode.
	network string
	// internalNetwork means that the network is one of the user's, and has no route to other networks.
	internalNetwork bool

	image imageInfo
	// lacksTmp means that the image has no /tmp that everyone can write.
	lacksTmp bool
	// lacksZones means that the image has no time zone data.
	lacksZones bool

	user     identity
	userName string
	// groups are the user's supplementary groups.
	groups []string
	// replaceAccounts means that the support directory's passwd and group are mounted over the image's.
	replaceAccounts bool

	// mounts have their sources in the form that the engine needs.
	mounts []mount.Mount
	// hostPaths adds links, or copies of the mounts, by which the checkout's host paths lead to the workspace.
	hostPaths hostPathPlan
	// directSocket is the host path of the direct socket, if there is one.
	directSocket string
}

func (p *containerPlan) config() *container.Config {
	config := &container.Config{
		Image:       p.spec.Image,
		Entrypoint:  []string{provider.GuestPath},
		Cmd:         p.guestArgs(),
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		// The engine would create a missing working directory as root, even inside the checkout.
		WorkingDir: "/",
		User:       p.user.String(),
		Env:        p.env(),
		Labels:     p.labels.forSandbox(p.spec),
		// The guest discards every signal that it can catch, so any other signal would only delay the stop.
		StopSignal: "SIGKILL",
		// This skips the engine's network setup, which is a third of the start-up time. Loopback still works.
		NetworkDisabled: p.network == provider.NetworkNone,
	}
	if p.network != provider.NetworkHost {
		config.Hostname = hostname
	}
	if p.spec.Keep && p.directSocket != "" {
		config.Labels[p.labels.socketDirKey()] = filepath.Dir(p.directSocket)
	}
	if !p.spec.Keep {
		// If the owner dies, the guest's stdin closes and the guest exits. AutoRemove then removes the container.
		config.OpenStdin = true
		config.StdinOnce = true
		config.AttachStdin = true
		config.AttachStdout = true
		config.AttachStderr = true
	}
	return config
}

func (p *containerPlan) hostConfig() *container.HostConfig {
	host := &container.HostConfig{
		AutoRemove:     !p.spec.Keep,
		NetworkMode:    container.NetworkMode(p.network),
		Mounts:         withMirrors(p.mounts, p.hostPaths.Mirrors),
		Tmpfs:          p.tmpfs(),
		CapDrop:        []string{"ALL"},
		SecurityOpt:    []string{"no-new-privileges"},
		IpcMode:        container.IPCModePrivate,
		ShmSize:        shmSizeFor(p.engine, p.spec),
		UsernsMode:     container.UsernsMode(p.user.userns),
		GroupAdd:       p.groups,
		LogConfig:      container.LogConfig{Type: "none"},
		ReadonlyRootfs: p.spec.ReadOnly,
		Runtime:        p.spec.Runtime,
		Init:           new(false),
		Resources:      resourcesFor(p.engine, p.limits),
	}
	if p.user.uid == 0 {
		// Package managers need these capabilities.
		host.CapAdd = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID"}
	}
	if p.engine.SELinux {
		// The alternative is to relabel the user's files, which is permanent.
		host.SecurityOpt = append(host.SecurityOpt, "label=disable")
	}
	if p.engine.CgroupV2 {
		// The guest expects its cgroup's counters at the root of the cgroup file system.
		host.CgroupnsMode = container.CgroupnsModePrivate
	}
	p.useResolver(host)
	return host
}

// applied reports the plan's choices to the caller of Create.
func (p *containerPlan) applied() provider.Applied {
	return provider.Applied{
		User:        p.user.String(),
		Limits:      p.limits,
		Cache:       p.usesCache(),
		HostUser:    p.user.isHost,
		Image:       p.image.id,
		Guest:       provider.GuestPath,
		Volumes:     p.image.volumes,
		HiddenPaths: withMirrorPaths(p.hiddenSockets(), p.hostPaths.Mirrors),
		HostPaths:   p.hostPaths.HostPathResult,
	}
}

// guestArgs returns the arguments of the container's first process.
func (p *containerPlan) guestArgs() []string {
	args := []string{"init", containerName(p.spec.ID)}
	if p.spec.Keep {
		args = append(args, "keep")
	}
	if p.directSocket != "" {
		args = append(args, "via", directSocketPath)
	}
	return append(args, provider.PrepareArgs(p.hostPaths.links, p.hostPaths.parents)...)
}

func (p *containerPlan) env() []string {
	if p.spec.Bare {
		return nil
	}
	env := []string{"HOME=" + provider.HomeDir}
	if !p.image.setsUser {
		env = append(env, "USER="+p.userName)
	}
	return env
}

// tmpfs returns the options of each tmpfs mount, by target. A target that has another mount gets no tmpfs.
func (p *containerPlan) tmpfs() map[string]string {
	const common = "rw,exec,nosuid,nodev,"
	ownedByUser := common + fmt.Sprintf("mode=0700,uid=%d,gid=%d", p.user.uid, p.user.gid)
	if p.engine.Podman {
		// Podman's option U gives the mount to the container's user.
		ownedByUser = common + "mode=0700,U"
	}
	tmpfs := p.hostPathTmpfs()
	if !p.spec.Keep && !p.spec.Bare {
		tmpfs[provider.HomeDir] = ownedByUser
		for _, dir := range p.mountParentsInHome() {
			tmpfs[dir] = ownedByUser
		}
	}
	if p.spec.ReadOnly || p.lacksTmp {
		tmpfs["/tmp"] = common + "mode=1777"
	}
	if p.lacksZones && !p.spec.Bare {
		tmpfs[tunnel.ZoneDir] = "rw,noexec,nosuid,nodev,mode=1777"
	}
	for _, m := range p.mounts {
		delete(tmpfs, m.Target)
	}
	return tmpfs
}

// mountParentsInHome returns the directories between the home directory and the mounts below it, sorted.
// The provider must create them for the user, because the engine would create them as root.
func (p *containerPlan) mountParentsInHome() []string {
	var dirs []string
	for _, m := range p.mounts {
		for dir := path.Dir(m.Target); strings.HasPrefix(dir, provider.HomeDir+"/"); dir = path.Dir(dir) {
			if !p.isInsideMount(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func (p *containerPlan) isInsideMount(dir string) bool {
	return slices.ContainsFunc(p.mounts, func(m mount.Mount) bool {
		_, inside := fsutil.Below(m.Target, dir)
		return inside
	})
}

// hiddenSockets returns the paths in the workspace at which hostMounts has covered an engine's socket.
// They are the bind mounts in the workspace that the Spec did not ask for.
func (p *containerPlan) hiddenSockets() []string {
	var targets []string
	for _, m := range p.mounts {
		_, inWorkspace := fsutil.Below(provider.WorkspaceDir, m.Target)
		requested := slices.ContainsFunc(p.spec.Mounts, func(other provider.Mount) bool {
			return other.Target == m.Target
		})
		if inWorkspace && m.Type == mount.TypeBind && !requested {
			targets = append(targets, m.Target)
		}
	}
	return targets
}

// etcFiles names the files of the support directory that are mounted into /etc.
func (p *containerPlan) etcFiles() []string {
	var names []string
	if p.network == provider.NetworkNone {
		names = append(names, hostsFile, resolverFile)
	}
	if p.replaceAccounts {
		names = append(names, passwdFile, groupFile)
	}
	return names
}

func (p *containerPlan) usesCache() bool { return p.spec.Cache != "" && p.user.isHost }
