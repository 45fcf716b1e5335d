package docker

import (
	"archive/tar"
	"context"
	"fmt"
	"path/filepath"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// volumeSetup creates and fills the volumes of one sandbox.
type volumeSetup struct {
	engine  *engine
	state   *sandboxState
	creator containerCreator
	cache   cacheDir
	plan    *containerPlan
}

// plannedVolume is a volume to create, with the path at which the container has it.
type plannedVolume struct {
	name   string
	target string
	labels map[string]string
}

// writableVolumes creates the volumes that the sandbox's user writes, and returns their mounts.
func (s volumeSetup) writableVolumes(ctx context.Context) ([]mount.Mount, error) {
	spec := s.plan.spec
	if !spec.WorkspaceVolume && !spec.Keep {
		return nil, nil
	}
	s.state.requested.Store(true)
	if spec.ReuseVolume {
		return s.reuseWorkspace(ctx)
	}
	var mounts []mount.Mount
	for _, planned := range planVolumes(s.plan) {
		if _, err := s.engine.volumes.ensure(ctx, planned.name, planned.labels); err != nil {
			return nil, err
		}
		mounts = append(mounts, volumeMount(planned.name, planned.target))
	}
	if err := s.chownToUser(ctx, mounts); err != nil {
		return nil, err
	}
	return mounts, nil
}

func planVolumes(plan *containerPlan) []plannedVolume {
	spec := plan.spec
	labels := plan.labels.forSandbox(spec)
	var volumes []plannedVolume
	if spec.WorkspaceVolume {
		volumes = append(volumes, plannedVolume{workspaceVolume(spec.ID), provider.WorkspaceDir, labels})
	}
	if spec.Keep {
		volumes = append(volumes, plannedVolume{homeVolume(spec.ID), provider.HomeDir, labels})
	}
	if spec.Keep && plan.tmpfs()["/tmp"] != "" {
		volumes = append(volumes, plannedVolume{tmpVolume(spec.ID), "/tmp", labels})
	}
	if spec.Remote && plan.usesCache() {
		name := hashedName(cacheVolumePrefix, spec.Owner+spec.Cache+plan.user.String())
		volumes = append(volumes, plannedVolume{name, provider.CacheDir, plan.labels.forSharedVolume(spec.Owner)})
	}
	return volumes
}

// reuseWorkspace returns the mount of the workspace volume that the sandbox had before. That volume must exist.
// Otherwise the engine would create an empty one, which would look as if every file had been deleted.
func (s volumeSetup) reuseWorkspace(ctx context.Context) ([]mount.Mount, error) {
	name := workspaceVolume(s.plan.spec.ID)
	exists, err := s.engine.volumes.exists(ctx, name)
	if err != nil {
		return nil, err
	}
	if !exists {
		err := fmt.Errorf("%w: the container engine does not have the volume %s", provider.ErrNotFound, name)
		return nil, hint.With(err, "set DOCKER_HOST or the Docker context to the engine that the run used")
	}
	return []mount.Mount{volumeMount(name, provider.WorkspaceDir)}, nil
}

// chownToUser gives new volumes to the sandbox's user. A new volume belongs to root,
// and the guest has no privilege to change that.
func (s volumeSetup) chownToUser(ctx context.Context, volumes []mount.Mount) error {
	user := s.plan.user
	remapped := s.plan.engine.Remapped
	// Podman gives a new volume to the container's user, and without remapping root already owns it.
	if s.engine.api.podman || (user.uid == 0 && !remapped) {
		return nil
	}
	mode := int64(0o755)
	if remapped {
		// The engine shifts the owner into the remapped range, which the sandbox does not use.
		mode = 0o777
	}
	var dirs []string
	for _, m := range volumes {
		dirs = append(dirs, m.Target)
	}
	if s.plan.spec.Keep {
		dirs = append(dirs, s.plan.mountParentsInHome()...)
	}
	var entries []archiveEntry
	for _, dir := range dirs {
		header := tar.Header{Typeflag: tar.TypeDir, Name: archiveName(dir), Mode: mode, Uid: user.uid, Gid: user.gid}
		entries = append(entries, archiveEntry{header: header})
	}
	return s.extractInto(ctx, volumes, entries)
}

// uploadSupportDir copies a support directory to a shared volume, unless that has been done, and returns the volume.
func (s volumeSetup) uploadSupportDir(ctx context.Context, dir string) (volume.Volume, error) {
	unlock, err := fsutil.Lock(ctx, s.cache.lockFile("stage"))
	if err != nil {
		return volume.Volume{}, err
	}
	defer unlock()

	owner := s.plan.spec.Owner
	name := hashedName(supportVolumePrefix, owner+filepath.Base(dir))
	support, err := s.engine.volumes.ensure(ctx, name, s.plan.labels.forSharedVolume(owner))
	if err != nil {
		return volume.Volume{}, err
	}
	if fsutil.Exists(s.uploadMarker(support)) {
		return support, nil
	}
	entries, err := supportEntries(dir)
	if err != nil {
		return volume.Volume{}, err
	}
	if err := s.extractInto(ctx, []mount.Mount{volumeMount(name, supportMountPoint)}, entries); err != nil {
		return volume.Volume{}, err
	}
	// The volume is described again, because some engines take its creation time from the directory,
	// which the upload has changed.
	support, err = s.engine.volumes.ensure(ctx, name, nil)
	if err != nil {
		return volume.Volume{}, err
	}
	return support, fsutil.WriteVolatile(s.uploadMarker(support), nil, 0o600)
}

// uploadMarker returns the path of the file that records an upload to a volume. The path depends on the volume's
// creation time, so that the marker of an earlier volume with the same name does not count.
func (s volumeSetup) uploadMarker(v volume.Volume) string {
	return s.cache.uploadMarker(hashedName(supportVolumePrefix, s.engine.api.endpoint.address+v.Mountpoint+v.CreatedAt))
}

// extractInto writes entries into volumes, by way of a temporary container that mounts them.
func (s volumeSetup) extractInto(ctx context.Context, volumes []mount.Mount, entries []archiveEntry) error {
	archive, err := makeArchive(entries...)
	if err != nil {
		return err
	}
	host := container.HostConfig{Mounts: volumes}
	if s.plan.engine.Remapped {
		host.UsernsMode = "host"
	}
	return s.creator.withTemporary(ctx, host, func(name string) error {
		return s.engine.containers.extract(ctx, name, "/", archive)
	})
}
