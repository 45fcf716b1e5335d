package docker

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

const (
	supportDir = provider.PrivateDir + "/bin"
	guestPath  = provider.GuestPath
	hostname   = "sandbox"
)

// blueprint is a Spec with every choice made.
type blueprint struct {
	spec     provider.Spec
	traits   traits
	labels   labelPrefix
	user     identity
	userName string
	groups   []string
	limits   provider.Limits
	network  string
	// mounts have sources as the engine names them.
	mounts []mount.Mount
	image  imageInfo
	// shortcut is the host path of the socket for the guest, if there is one.
	shortcut string
	// lacksTmp means that the image has no /tmp that everyone can write.
	lacksTmp bool
}

// containerConfig is the hardened container. It is a pure function, pinned by
// golden files.
func (b blueprint) containerConfig() (*container.Config, *container.HostConfig) {
	config := &container.Config{
		Image:       b.spec.Image,
		Entrypoint:  []string{guestPath},
		Cmd:         []string{"init", containerName(b.spec.ID)},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		// The engine would create a missing one, as root, and in the checkout too.
		WorkingDir: "/",
		User:       b.user.String(),
		Env:        b.env(),
		Labels:     b.labels.of(b.spec),
		// The guest discards what it can catch, so anything else would only wait.
		StopSignal: "SIGKILL",
		// Skips the engine's network set-up, a third of the start. Loopback stays.
		NetworkDisabled: b.network == provider.NetworkNone,
	}
	host := &container.HostConfig{
		NetworkMode:    container.NetworkMode(b.network),
		Mounts:         b.mounts,
		Tmpfs:          b.tmpfs(),
		CapDrop:        []string{"ALL"},
		SecurityOpt:    []string{"no-new-privileges"},
		IpcMode:        container.IPCModePrivate,
		UsernsMode:     container.UsernsMode(b.user.userns),
		GroupAdd:       b.groups,
		LogConfig:      container.LogConfig{Type: "none"},
		ReadonlyRootfs: b.spec.ReadOnly,
		Runtime:        b.spec.Runtime,
		Init:           new(false),
		Resources:      b.resources(),
	}
	if b.network != provider.NetworkHost {
		config.Hostname = hostname
	}
	if b.spec.Keep {
		config.Cmd = append(config.Cmd, "keep")
	} else {
		// If we die, the guest's stdin ends, it exits, and the engine removes it.
		config.OpenStdin, config.StdinOnce, host.AutoRemove = true, true, true
		config.AttachStdin, config.AttachStdout, config.AttachStderr = true, true, true
	}
	if b.shortcut != "" {
		config.Cmd = append(config.Cmd, "via", shortcutPath)
	}
	if b.user.uid == 0 {
		// What package managers need.
		host.CapAdd = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID"}
	}
	if b.traits.selinux {
		// The alternative relabels the user's files, for good.
		host.SecurityOpt = append(host.SecurityOpt, "label=disable")
	}
	if b.traits.cgroupV2 {
		host.CgroupnsMode = container.CgroupnsModePrivate // where the guest finds its counters
	}
	return config, host
}

func (b blueprint) env() []string {
	if b.spec.Bare {
		return nil
	}
	env := []string{"HOME=" + provider.HomeDir}
	if !slices.ContainsFunc(b.image.env, func(entry string) bool { return strings.HasPrefix(entry, "USER=") }) {
		env = append(env, "USER="+b.userName)
	}
	return env
}

func (b blueprint) resources() container.Resources {
	resources := container.Resources{
		Memory:     b.limits.Memory.Value,
		MemorySwap: b.limits.Memory.Value, // memory plus swap
		NanoCPUs:   int64(math.Round(b.limits.CPUs.Value * 1e9)),
	}
	if !b.traits.enforces.swap {
		resources.MemorySwap = 0
	}
	if pids := b.limits.Pids.Value; pids > 0 {
		resources.PidsLimit = &pids
	} else if b.traits.enforces.pids {
		resources.PidsLimit = new(int64(-1)) // Podman has a default of its own
	}
	return resources
}

func (b blueprint) tmpfs() map[string]string {
	const options = "rw,exec,nosuid,nodev,"
	own := options + fmt.Sprintf("mode=0700,uid=%d,gid=%d", b.user.uid, b.user.gid)
	if b.traits.podman {
		own = options + "mode=0700,U" // its way to say "the user's"
	}
	tmpfs := map[string]string{}
	if !b.spec.Keep && !b.spec.Bare {
		for _, dir := range append(b.homeDirs(), provider.HomeDir) {
			tmpfs[dir] = own
		}
	}
	if b.spec.ReadOnly || b.lacksTmp {
		tmpfs["/tmp"] = options + "mode=1777"
	}
	for _, m := range b.mounts {
		delete(tmpfs, m.Target)
	}
	return tmpfs
}

// homeDirs returns the directories on the way to a mount in HOME, which the
// engine would make as root.
func (b blueprint) homeDirs() (dirs []string) {
	for _, m := range b.mounts {
		for dir := path.Dir(m.Target); strings.HasPrefix(dir, provider.HomeDir+"/"); dir = path.Dir(dir) {
			if !slices.ContainsFunc(b.mounts, func(other mount.Mount) bool { _, ok := fsutil.Below(other.Target, dir); return ok }) {
				dirs = append(dirs, dir)
			}
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}
