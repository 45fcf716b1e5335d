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

// hostMounts lists every host path that the container gets. sockets are the engines' sockets, which it must not see.
func hostMounts(plan *containerPlan, supportDir string, sockets []string) ([]provider.Mount, error) {
	if err := provider.RefuseSockets(plan.spec.Mounts, sockets); err != nil {
		return nil, err
	}
	var mounts []provider.Mount
	for _, m := range plan.spec.Mounts {
		if m.Source == "" {
			mounts = append(mounts, provider.Mount{Source: filepath.Join(supportDir, emptyDir), Target: m.Target})
			continue
		}
		if m.HostUserOnly && !plan.user.isHost {
			m.Writable = false
		}
		mounts = append(mounts, m)
		mounts = append(mounts, coverSockets(m, supportDir, sockets)...)
	}
	mounts = append(mounts, provider.Mount{Source: supportDir, Target: supportMountPoint})
	if plan.directSocket != "" {
		mounts = append(mounts, provider.Mount{Source: plan.directSocket, Target: directSocketPath})
	}
	for _, name := range plan.etcFiles() {
		mounts = append(mounts, provider.Mount{Source: filepath.Join(supportDir, name), Target: "/etc/" + name})
	}
	if plan.usesCache() {
		mounts = append(mounts, provider.Mount{Source: plan.spec.Cache, Target: provider.CacheDir, Writable: true})
	}
	return mounts, nil
}

// coverSockets returns a mount of an empty file over each of the sockets that m contains.
func coverSockets(m provider.Mount, supportDir string, sockets []string) []provider.Mount {
	var covers []provider.Mount
	for _, socket := range sockets {
		if relative, ok := fsutil.Within(m.Source, socket); ok {
			target := path.Join(m.Target, relative)
			covers = append(covers, provider.Mount{Source: filepath.Join(supportDir, emptyFile), Target: target})
		}
	}
	return covers
}

// makeCacheMountPoints creates, as the host's user, the mount points that lie in the cache.
// The engine would create them as root, and they would stay in the cache after the run.
func makeCacheMountPoints(plan *containerPlan) error {
	if !plan.usesCache() {
		return nil
	}
	for _, m := range plan.spec.Mounts {
		name, inCache := fsutil.Below(provider.CacheDir, m.Target)
		if !inCache {
			continue
		}
		cache, err := os.OpenRoot(plan.spec.Cache)
		if err != nil {
			return err
		}
		makeErr := makeMountPoint(cache, name, m.Source == "" || fsutil.IsDir(m.Source))
		if err := errors.Join(makeErr, cache.Close()); err != nil {
			return hint.With(fmt.Errorf("create the mount point %s in the cache: %w", m.Target, err),
				"run `parallel-cc sandbox prune --caches`")
		}
	}
	return nil
}

// makeMountPoint creates a directory or an empty file, unless it exists.
func makeMountPoint(root *os.Root, name string, isDir bool) error {
	if isDir {
		return root.MkdirAll(name, 0o755)
	}
	if _, err := root.Lstat(name); err == nil {
		return nil
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	return root.WriteFile(name, nil, 0o644)
}

// bindMounts translates host mounts into the engine's form. If two have the same target, the first is used.
func bindMounts(info engineInfo, hostOS string, mounts []provider.Mount) ([]mount.Mount, error) {
	var binds []mount.Mount
	for _, m := range mounts {
		if slices.ContainsFunc(binds, func(bind mount.Mount) bool { return bind.Target == m.Target }) {
			continue
		}
		// Podman joins a mount's fields with commas, and would read the rest of the path as an option.
		if info.Podman && strings.Contains(m.Source+m.Target, ",") {
			return nil, hint.New(
				fmt.Sprintf("Podman cannot mount %s at %s, because a path contains a comma", m.Source, m.Target),
				"use a path without a comma")
		}
		source, err := enginePath(info, hostOS, m.Source)
		if err != nil {
			return nil, err
		}
		bind := mount.Mount{Type: mount.TypeBind, Source: source, Target: m.Target, ReadOnly: !m.Writable}
		if bind.ReadOnly && !info.Podman {
			// The submounts of a read-only mount would stay writable, so they are left out.
			bind.BindOptions = &mount.BindOptions{NonRecursive: true}
		}
		binds = append(binds, bind)
	}
	return binds, nil
}

// enginePath returns the path by which the engine knows a host path. Docker Desktop and Podman accept Windows paths,
// but an engine inside WSL needs them translated.
func enginePath(info engineInfo, hostOS, source string) (string, error) {
	if hostOS != "windows" || info.Desktop {
		return source, nil
	}
	slashed := strings.TrimPrefix(strings.ReplaceAll(source, `\`, "/"), "//?/")
	hasDrive := len(slashed) >= 2 && slashed[1] == ':'
	if hasDrive && info.Podman {
		return source, nil
	}
	if hasDrive {
		return path.Join("/mnt", strings.ToLower(slashed[:1]), slashed[2:]), nil
	}
	server, share, _ := strings.Cut(strings.TrimPrefix(slashed, "//"), "/")
	server = strings.ToLower(server)
	if info.Podman || (server != "wsl$" && server != "wsl.localhost") {
		return "", bindUnavailableError(source + " is on a network share")
	}
	// The first element of a WSL share is the name of the distribution.
	_, inDistribution, _ := strings.Cut(share, "/")
	return "/" + inDistribution, nil
}

func bindUnavailableError(detail string) error {
	return hint.With(fmt.Errorf("%w: %s", provider.ErrBindUnavailable, detail), provider.BindUnavailableHint)
}
