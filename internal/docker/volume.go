package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// A workspace volume has its container's name. It outlives the container, so
// that a dead owner's work is not lost. The other volumes stand in for the
// state directory on an engine that cannot see it, and are caches.
func sharedVolume(kind, owner, key string) string {
	return fmt.Sprintf("parallel-cc-%s-%.12x", kind, sha256.Sum256([]byte(owner+key)))
}

func volumeMount(name, target string) mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Source: name, Target: target, VolumeOptions: &mount.VolumeOptions{NoCopy: true}}
}

// createVolume also returns one that exists.
func (e *engine) createVolume(ctx context.Context, name string, labels map[string]string) (volume.Volume, error) {
	return ask(ctx, e, func(ctx context.Context) (volume.Volume, error) {
		return e.VolumeCreate(ctx, volume.CreateOptions{Name: name, Labels: labels})
	})
}

func (p *Provider) cacheLabels(owner string) map[string]string {
	return map[string]string{p.labels().managed(): "true", p.labels().owner(): owner}
}

// A kept sandbox has volumes where another has memory, so that its files survive a stop.
const (
	homeSuffix = "-home"
	tmpSuffix  = "-tmp"
)

// ownVolumes returns the mounts of the volumes that the sandbox's user writes.
func (p *Provider) ownVolumes(ctx context.Context, e *engine, b *blueprint) (mounts []mount.Mount, err error) {
	spec, name := b.spec, containerName(b.spec.ID)
	if !spec.WorkspaceVolume && !spec.Keep {
		return nil, nil
	}
	p.recall(spec.ID).requested.Store(true)
	if spec.ReuseVolume {
		// A new, empty one would read as every file deleted.
		if _, err = ask(ctx, e, func(ctx context.Context) (volume.Volume, error) { return e.VolumeInspect(ctx, name) }); cerrdefs.IsNotFound(err) {
			err = hint.With(fmt.Errorf("%w: this engine does not have the volume %s", provider.ErrNotFound, name), "use the engine that the run used")
		}
		return []mount.Mount{volumeMount(name, provider.WorkspaceDir)}, err
	}
	add := func(wanted bool, name, target string, labels map[string]string) {
		if wanted && err == nil {
			_, err = e.createVolume(ctx, name, labels)
			mounts = append(mounts, volumeMount(name, target))
		}
	}
	labels, inMemory := p.labels().of(spec), b.tmpfs()
	add(spec.WorkspaceVolume, name, provider.WorkspaceDir, labels)
	add(spec.Keep, name+homeSuffix, provider.HomeDir, labels)
	add(spec.Keep && inMemory["/tmp"] != "", name+tmpSuffix, "/tmp", labels)
	add(spec.Remote && b.usesCache(), sharedVolume("cache", spec.Owner, spec.Cache+b.user.String()), provider.CacheDir, p.cacheLabels(spec.Owner))
	if err != nil {
		return nil, err
	}
	if e.podman || (b.user.uid == 0 && !b.traits.remapped) { // they are the user's already
		return mounts, nil
	}
	mode := int64(0o755)
	if b.traits.remapped {
		mode = 0o777 // the engine shifts the owner into a range that the sandbox does not use
	}
	// A new volume is root's, and the guest has no right to change that.
	return mounts, p.unpackInto(ctx, e, b, mounts, func(archive *tar.Writer) (err error) {
		var dirs []string
		for _, m := range mounts {
			dirs = append(dirs, m.Target)
		}
		if spec.Keep {
			dirs = append(dirs, b.homeDirs()...)
		}
		for _, dir := range dirs {
			err = errors.Join(err, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir[1:], Mode: mode, Uid: b.user.uid, Gid: b.user.gid}))
		}
		return err
	})
}

// unpackInto has the engine extract an archive over volumes. No untrusted code
// has run in the container that it uses.
func (p *Provider) unpackInto(ctx context.Context, e *engine, b *blueprint, volumes []mount.Mount, fill func(*tar.Writer) error) error {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	if err := errors.Join(fill(archive), archive.Close()); err != nil {
		return err
	}
	host := &container.HostConfig{Mounts: volumes}
	if b.traits.remapped {
		host.UsernsMode = "host"
	}
	return p.withIdleContainer(ctx, e, b.spec, host, func(name string) error {
		return e.call(ctx, func(ctx context.Context) error {
			return e.CopyToContainer(ctx, name, "/", bytes.NewReader(content.Bytes()), container.CopyToContainerOptions{})
		})
	})
}

// stageSupport puts a support directory on the engine's own machine, once, and
// returns its volume and its path there.
func (p *Provider) stageSupport(ctx context.Context, e *engine, b *blueprint, dir string) (mount.Mount, string, error) {
	m := volumeMount(sharedVolume("guest", b.spec.Owner, filepath.Base(dir)), supportDir)
	unlock, err := fsutil.Lock(ctx, p.lockFile("stage"))
	if err != nil {
		return m, "", err
	}
	defer unlock()
	staged, err := e.createVolume(ctx, m.Source, p.cacheLabels(b.spec.Owner))
	if err != nil {
		return m, "", err
	}
	// The note is for this very volume, and not for an earlier one of its name.
	noteFor := func(v volume.Volume) string {
		return filepath.Join(p.options.Dir, "staged", sharedVolume("guest", e.endpoint.address+v.Mountpoint, v.CreatedAt))
	}
	if !fsutil.Exists(noteFor(staged)) {
		err = p.unpackInto(ctx, e, b, []mount.Mount{m}, func(archive *tar.Writer) error { return addSupport(archive, dir) })
		if err == nil {
			// Some engines take the time of creation from the directory, which we have changed.
			staged, err = e.createVolume(ctx, m.Source, nil)
		}
		if err == nil {
			err = fsutil.WriteVolatile(noteFor(staged), nil, 0o600)
		}
	}
	m.ReadOnly = true
	return m, staged.Mountpoint, err
}

func addSupport(archive *tar.Writer, dir string) error {
	for _, name := range []string{"guest", "passwd", "group", "hosts"} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: path.Join(supportDir[1:], name), Mode: 0o555, Size: int64(len(content))})
		}
		if err == nil {
			_, err = archive.Write(content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *engine) removeVolume(ctx context.Context, name string) error {
	err := e.call(ctx, func(ctx context.Context) error { return e.VolumeRemove(ctx, name, false) })
	if cerrdefs.IsNotFound(err) {
		return nil
	}
	return err
}

func (p *Provider) volumesOf(ctx context.Context, e *engine, owner string) ([]*volume.Volume, error) {
	found, err := ask(ctx, e, func(ctx context.Context) (volume.ListResponse, error) {
		return e.VolumeList(ctx, volume.ListOptions{Filters: withLabel(p.labels().owner(), owner)})
	})
	return found.Volumes, err
}

// PruneCaches implements provider.VolumeProvider.
func (p *Provider) PruneCaches(ctx context.Context, owner string) ([]string, error) {
	e, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	volumes, err := p.volumesOf(ctx, e, owner)
	var removed []string
	for _, v := range volumes {
		isCache := strings.HasPrefix(v.Name, "parallel-cc-cache-") || strings.HasPrefix(v.Name, "parallel-cc-guest-")
		if isCache && e.removeVolume(ctx, v.Name) == nil { // the engine refuses one that is in use
			removed = append(removed, v.Name)
		}
	}
	return removed, err
}
