//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/fsutil"
)

// List returns the images in the order of their ids, without those that a newer release stored.
// Of a damaged image it gives only the ID, the Size and the Names.
func (s Store) List() ([]Image, error) {
	entries, err := os.ReadDir(s.unpackedDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names := s.namesByID()
	var images []Image
	for _, entry := range entries {
		id, ok := parseID(entry.Name())
		if !ok {
			continue
		}
		image, err := s.readImage(id)
		if errors.Is(err, ErrNotStored) || errors.Is(err, errNewerFormat) {
			continue
		}
		if err != nil {
			image = Image{ID: id.String(), Size: diskUsage(s.imageDir(id))}
		}
		image.Names = names[id]
		images = append(images, image)
	}
	return images, nil
}

// Prune removes the images that no process has open and whose ID inUse does not return, and whatever killed processes
// left. It calls inUse while none of those images can be opened, so a caller of Open that records its use of an image
// before it releases the image cannot lose it. After an error, the result still says what was removed.
func (s Store) Prune(ctx context.Context, inUse func() ([]string, error)) ([]Image, error) {
	if !fsutil.Exists(s.Dir) {
		return nil, nil
	}
	if err := s.create(); err != nil {
		return nil, err
	}
	unused, err := s.lockUnused(inUse)
	if err != nil {
		return nil, err
	}
	defer releaseAll(unused)
	removed, err := s.removeImages(ctx, unused)
	return removed, errors.Join(err, s.removeLeftovers(ctx), s.removeUnusedNames(ctx))
}

// lockUnused returns the images that may be removed, each with an exclusive lock.
func (s Store) lockUnused(inUse func() ([]string, error)) ([]openImage, error) {
	images, err := s.List()
	if err != nil {
		return nil, err
	}
	var locked []openImage
	for _, image := range images {
		lock, err := tryLock(filepath.Join(s.imageDir(digest.Digest(image.ID)), lockName), exclusive)
		if errors.Is(err, fsutil.ErrLocked) || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			releaseAll(locked)
			return nil, err
		}
		locked = append(locked, openImage{Image: image, lock: lock})
	}
	used, err := inUse()
	if err != nil {
		releaseAll(locked)
		return nil, err
	}
	var unused []openImage
	for _, image := range locked {
		if slices.Contains(used, image.ID) {
			image.lock.release()
			continue
		}
		unused = append(unused, image)
	}
	return unused, nil
}

func releaseAll(images []openImage) {
	for _, image := range images {
		image.lock.release()
	}
}

// removeImages moves all images out of the store before it deletes any, so that no Open waits for a deletion.
func (s Store) removeImages(ctx context.Context, images []openImage) ([]Image, error) {
	var removed []Image
	var areas []workArea
	var errs []error
	for _, image := range images {
		area, err := s.moveOut(image)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		removed = append(removed, image.Image)
		areas = append(areas, area)
	}
	// Without this, a power failure could undo a rename but not the deletions that followed it.
	syncErr := syncDir(s.unpackedDir())
	for _, area := range areas {
		if syncErr != nil || ctx.Err() != nil {
			area.lock.release()
			continue
		}
		errs = append(errs, area.remove())
	}
	return removed, errors.Join(append(errs, syncErr)...)
}

func (s Store) moveOut(image openImage) (workArea, error) {
	defer image.lock.release()
	area, err := s.claimWorkArea("removed-" + rand.Text())
	if err != nil {
		return workArea{}, err
	}
	if err := os.Rename(s.imageDir(image.id()), area.dir); err != nil {
		return workArea{}, errors.Join(err, area.remove())
	}
	return area, nil
}
