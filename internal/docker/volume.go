package docker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"

	"parallel-cc/internal/provider"
)

// workspaceVolume names the volume of a copied checkout. It outlives the container,
// so that the changes of an owner that has died are not lost.
func workspaceVolume(id provider.ID) string { return containerName(id) }

// homeVolume names the volume that a kept sandbox has instead of a tmpfs at its home directory,
// so that its files survive a stop.
func homeVolume(id provider.ID) string { return containerName(id) + "-home" }

// tmpVolume is like homeVolume, for /tmp.
func tmpVolume(id provider.ID) string { return containerName(id) + "-tmp" }

// The prefixes of the volumes that an owner's sandboxes share. These volumes take the place of directories in the
// state directory when the engine cannot see it, and they can be made again.
const (
	cacheVolumePrefix   = "parallel-cc-cache-"
	supportVolumePrefix = "parallel-cc-guest-"
)

// hashedName returns prefix followed by a digest of key.
func hashedName(prefix, key string) string {
	return fmt.Sprintf("%s%.12x", prefix, sha256.Sum256([]byte(key)))
}

func isSharedVolume(name string) bool {
	return strings.HasPrefix(name, cacheVolumePrefix) || strings.HasPrefix(name, supportVolumePrefix)
}

// volumeMount returns a mount of a volume, which the engine does not fill with the image's files.
func volumeMount(name, target string) mount.Mount {
	return mount.Mount{
		Type:          mount.TypeVolume,
		Source:        name,
		Target:        target,
		VolumeOptions: &mount.VolumeOptions{NoCopy: true},
	}
}

// volumeService makes the requests that concern volumes.
type volumeService struct {
	api    *apiClient
	labels labelPrefix
}

// ensure returns the named volume, and creates it with the labels if it does not exist.
func (s volumeService) ensure(ctx context.Context, name string, labels map[string]string) (volume.Volume, error) {
	var created volume.Volume
	err := s.api.callNeedingVolumes(ctx, func(ctx context.Context) (err error) {
		created, err = s.api.sdk.VolumeCreate(ctx, volume.CreateOptions{Name: name, Labels: labels})
		return err
	})
	return created, err
}

func (s volumeService) exists(ctx context.Context, name string) (bool, error) {
	err := s.api.callNeedingVolumes(ctx, func(ctx context.Context) error {
		_, err := s.api.sdk.VolumeInspect(ctx, name)
		return err
	})
	if cerrdefs.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// list returns the volumes that belong to a Spec.Owner.
func (s volumeService) list(ctx context.Context, owner string) ([]*volume.Volume, error) {
	var found volume.ListResponse
	err := s.api.callNeedingVolumes(ctx, func(ctx context.Context) (err error) {
		found, err = s.api.sdk.VolumeList(ctx, volume.ListOptions{Filters: labelFilter(s.labels.ownerKey(), owner)})
		return err
	})
	return found.Volumes, err
}

// remove succeeds if the volume does not exist. The engine refuses to remove a volume that is in use.
func (s volumeService) remove(ctx context.Context, name string) error {
	err := s.api.callNeedingVolumes(ctx, func(ctx context.Context) error {
		return s.api.sdk.VolumeRemove(ctx, name, false)
	})
	if cerrdefs.IsNotFound(err) {
		return nil
	}
	return err
}
