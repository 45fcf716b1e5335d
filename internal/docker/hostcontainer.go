package docker

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hostcontainer"
	"parallel-cc/internal/provider"
)

// pathTranslator gives the engine's paths for the files of a host that is itself one of that engine's containers, such
// as a CI job with the engine's socket mounted. The engine looks up the source of a mount on its own machine, where
// this container's paths mean nothing, or something else.
type pathTranslator struct {
	// mountPointOf returns the innermost mount point above a path, as the kernel has it.
	mountPointOf func(file string) string
	// mounts are the container's binds and volumes, and its root file system if the engine says where that is.
	mounts []container.MountPoint
}

// translateForEngine returns the mounts unchanged, unless the host is one of the engine's containers. sockets are the
// host's paths of the engines' sockets.
func translateForEngine(
	ctx context.Context, e *engine, info engineInfo, mounts []provider.Mount, sockets []string,
) ([]provider.Mount, error) {
	translator, err := newPathTranslator(ctx, e, info)
	if err != nil || translator == nil {
		return mounts, err
	}
	return translator.translateMounts(mounts, sockets)
}

// newPathTranslator returns nil if the host is not one of the engine's containers. It asks the engine only if the host
// is a container of any engine.
func newPathTranslator(ctx context.Context, e *engine, info engineInfo) (*pathTranslator, error) {
	self, inContainer := hostcontainer.Find(e.api.machine.Root)
	if !inContainer {
		return nil, nil
	}
	found, err := e.containers.inspectByName(ctx, self.ID)
	if cerrdefs.IsNotFound(err) || cerrdefs.IsPermissionDenied(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("inspect the container in which parallel-cc runs: %w", err)
	}
	if !isComplete(found) || found.HostConfig == nil {
		return nil, nil
	}
	e.api.log.Debugf("running in the engine's container %.12s, so translating paths through its mounts", self.ID)
	root := container.MountPoint{Source: rootFileSystem(found, info), Destination: "/", RW: true}
	return &pathTranslator{mountPointOf: self.MountPointOf, mounts: append(mountPoints(found), root)}, nil
}

// mountPoints returns a container's mounts. Where only a part of a volume is mounted, the engine reports the whole
// volume as the source, and the rest of it may hold other jobs' files.
func mountPoints(found container.InspectResponse) []container.MountPoint {
	subpaths := map[string]string{}
	for _, m := range found.HostConfig.Mounts {
		if m.VolumeOptions != nil {
			subpaths[path.Clean(m.Target)] = m.VolumeOptions.Subpath
		}
	}
	points := slices.Clone(found.Mounts)
	for i, point := range points {
		if subpath := subpaths[path.Clean(point.Destination)]; subpath != "" {
			points[i].Source = path.Join(point.Source, subpath)
		}
	}
	return points
}

// rootFileSystem returns where the engine has mounted a running container's own files, or "" if that is unknown.
// The state directory is usually among those files. It is better left there than moved to a volume that other jobs
// share.
func rootFileSystem(found container.InspectResponse, info engineInfo) string {
	driver := found.GraphDriver.Data
	if dir := cmp.Or(driver["MergedDir"], driver["Mountpoint"]); dir != "" {
		return dir
	}
	if info.Podman || info.DataDir == "" {
		return ""
	}
	switch found.Driver {
	case "btrfs", "vfs":
		return "" // These storage drivers name the directory by an id that the engine does not report.
	}
	// With the containerd image store, the engine reports no directory, and uses this one.
	return path.Join(info.DataDir, "rootfs", found.Driver, found.ID)
}

// translateMounts returns the mounts with the engine's paths as their sources.
func (t *pathTranslator) translateMounts(mounts []provider.Mount, sockets []string) ([]provider.Mount, error) {
	var translated []provider.Mount
	for _, m := range slices.Concat(mounts, t.nestedMounts(mounts)) {
		source, err := fsutil.Resolve(m.Source)
		if err != nil {
			return nil, err
		}
		enginePath, isWritable := t.translate(source)
		if enginePath == "" {
			return nil, bindUnavailableError(source + " exists only in the container in which parallel-cc runs")
		}
		if err := t.refuseSockets(source, enginePath, sockets); err != nil {
			return nil, err
		}
		m.Source = enginePath
		m.Writable = m.Writable && isWritable // A sandbox gets no more access than the host has.
		translated = append(translated, m)
	}
	return translated, nil
}

// translate returns the engine's path for a resolved path of the host, or "" if the engine has none, as for a tmpfs.
func (t *pathTranslator) translate(file string) (enginePath string, isWritable bool) {
	point := t.mountPointOf(file)
	for _, m := range t.mounts {
		if m.Source == "" || resolveDestination(m) != point {
			continue
		}
		relative, _ := fsutil.Within(point, file)
		return path.Join(m.Source, relative), m.RW
	}
	return "", false
}

// resolveDestination follows the image's links, such as /var/run, as the engine did when it made the mount.
func resolveDestination(m container.MountPoint) string {
	resolved, _ := fsutil.Resolve(m.Destination)
	return resolved
}

// nestedMounts returns a mount for each of the container's own mounts that lies inside a source, such as a volume for
// node_modules. On the engine's machine, the source has only the empty mount point. A path that another of the mounts
// covers stays covered.
func (t *pathTranslator) nestedMounts(mounts []provider.Mount) []provider.Mount {
	all := provider.Spec{Mounts: mounts}
	var nested []provider.Mount
	for _, own := range t.mounts {
		point := resolveDestination(own)
		for _, m := range mounts {
			relative, inside := fsutil.Within(m.Source, point)
			if !inside || relative == "." || own.Source == "" {
				continue
			}
			target := path.Join(m.Target, relative)
			if enclosing, _ := all.EnclosingMount(target); enclosing.Target == m.Target {
				nested = append(nested, provider.Mount{Source: point, Target: target, Writable: m.Writable})
			}
		}
	}
	return nested
}

// refuseSockets refuses a source that holds an engine's socket under another name than the one that the host uses.
// Nothing has covered that name.
func (t *pathTranslator) refuseSockets(source, enginePath string, sockets []string) error {
	for _, socket := range sockets {
		engineSocket, _ := t.translate(socket)
		relative, exposed := fsutil.Below(enginePath, engineSocket)
		if exposed && path.Join(source, relative) != socket {
			return provider.ExposedSocketError(source, path.Join(source, relative))
		}
	}
	return nil
}
