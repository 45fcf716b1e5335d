package docker

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/mount"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// hostMounts lists every host path that the container gets. support is the
// directory that holds the guest and the files of /etc.
func (b blueprint) hostMounts(support string, ownAccounts bool, sockets []string) ([]provider.Mount, error) {
	if err := provider.RefuseSockets(b.spec.Mounts, sockets); err != nil {
		return nil, err
	}
	var mounts []provider.Mount
	for _, m := range b.spec.Mounts {
		if m.Source == "" {
			mounts = append(mounts, provider.Mount{Source: filepath.Join(support, emptyDir), Target: m.Target})
			continue
		}
		m.Writable = m.Writable && (b.user.isHost || !m.HostUserOnly)
		mounts = append(mounts, m)
		for _, socket := range sockets {
			if relative, ok := fsutil.Within(m.Source, socket); ok {
				mounts = append(mounts, provider.Mount{Source: filepath.Join(support, emptyFile), Target: path.Join(m.Target, relative)})
			}
		}
	}
	mounts = append(mounts, provider.Mount{Source: support, Target: supportDir})
	if b.shortcut != "" {
		mounts = append(mounts, provider.Mount{Source: b.shortcut, Target: shortcutPath})
	}
	for _, name := range b.etcFiles(ownAccounts) {
		mounts = append(mounts, provider.Mount{Source: filepath.Join(support, name), Target: "/etc/" + name})
	}
	if b.usesCache() {
		mounts = append(mounts, provider.Mount{Source: b.spec.Cache, Target: provider.CacheDir, Writable: true})
	}
	return mounts, nil
}

// socketCovers returns the paths in the container at which hostMounts has covered an engine's socket.
func (b blueprint) socketCovers() (targets []string) {
	for _, m := range b.mounts {
		isRequested := slices.ContainsFunc(b.spec.Mounts, func(requested provider.Mount) bool { return requested.Target == m.Target })
		if _, inCheckout := fsutil.Below(provider.WorkspaceDir, m.Target); inCheckout && m.Type == mount.TypeBind && !isRequested {
			targets = append(targets, m.Target)
		}
	}
	return targets
}

// etcFiles returns the files of /etc that we supply.
func (b blueprint) etcFiles(ownAccounts bool) []string {
	var names []string
	if b.network == provider.NetworkNone {
		names = append(names, "hosts")
	}
	if ownAccounts {
		names = append(names, "passwd", "group")
	}
	return names
}

// makeCachePoints makes the mount points in the cache as the user. The engine
// would leave them there for good, owned by root.
func (b blueprint) makeCachePoints() error {
	for _, m := range b.spec.Mounts {
		name, inCache := fsutil.Below(provider.CacheDir, m.Target)
		if !inCache || !b.usesCache() {
			continue
		}
		root, err := os.OpenRoot(b.spec.Cache)
		if err != nil {
			return err
		}
		if m.Source == "" || fsutil.IsDir(m.Source) {
			err = root.MkdirAll(name, 0o755)
		} else if _, err = root.Lstat(name); err != nil {
			err = errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(name, nil, 0o644))
		}
		if err = errors.Join(err, root.Close()); err != nil {
			return hint.With(fmt.Errorf("make room for %s in the cache: %w", m.Target, err), "run `parallel-cc sandbox prune --caches`")
		}
	}
	return nil
}

func (b blueprint) usesCache() bool { return b.spec.Cache != "" && b.user.isHost }

// binds translates host mounts for the engine. Of two with one target, the first stays.
func (t traits) binds(hostOS string, mounts []provider.Mount) ([]mount.Mount, error) {
	var binds []mount.Mount
	for _, m := range mounts {
		if slices.ContainsFunc(binds, func(b mount.Mount) bool { return b.Target == m.Target }) {
			continue
		}
		if t.podman && strings.Contains(m.Source+m.Target, ",") {
			return nil, hint.New(fmt.Sprintf("Podman cannot mount %s at %s, because of the comma", m.Source, m.Target), "rename the directory")
		}
		source, err := t.enginePath(hostOS, m.Source)
		if err != nil {
			return nil, err
		}
		// A read-only mount leaves those below it writable, unless they are left out.
		bind := mount.Mount{Type: mount.TypeBind, Source: source, Target: m.Target, ReadOnly: !m.Writable}
		if bind.ReadOnly && !t.podman {
			bind.BindOptions = &mount.BindOptions{NonRecursive: true}
		}
		binds = append(binds, bind)
	}
	return binds, nil
}

// enginePath returns the engine's name for a host path. Docker Desktop and
// Podman take Windows paths as they are; an engine inside WSL does not.
func (t traits) enginePath(hostOS, source string) (string, error) {
	if hostOS != "windows" || t.desktop {
		return source, nil
	}
	slashed := strings.TrimPrefix(strings.ReplaceAll(source, `\`, "/"), "//?/")
	if len(slashed) >= 2 && slashed[1] == ':' {
		if t.podman {
			return source, nil
		}
		return path.Join("/mnt", strings.ToLower(slashed[:1]), slashed[2:]), nil
	}
	server, share, _ := strings.Cut(strings.TrimPrefix(slashed, "//"), "/")
	if server = strings.ToLower(server); !t.podman && (server == "wsl$" || server == "wsl.localhost") {
		_, inside, _ := strings.Cut(share, "/") // after the distribution's name
		return "/" + inside, nil
	}
	return "", cannotSee(source + " is on a network share")
}

func cannotSee(detail string) error {
	return hint.With(fmt.Errorf("%w: %s", provider.ErrBindUnavailable, detail), provider.BindUnavailableHint)
}

// Sockets returns those on this machine that lead to any engine.
func (m Machine) Sockets(log provider.Log) []string {
	configured, _ := m.endpoints(log) // one that is misconfigured has no socket
	return m.sockets(configured...)
}

func (m Machine) sockets(others ...endpoint) (sockets []string) {
	containerd := endpoint{scheme: "unix", address: filepath.Join(m.Root, "run/containerd/containerd.sock")}
	for _, at := range slices.Concat(m.usualEndpoints(), others, []endpoint{containerd}) {
		if at.scheme != "unix" {
			continue
		}
		if socket, err := fsutil.Resolve(at.address); err == nil {
			sockets = append(sockets, socket)
		}
	}
	return sockets
}
