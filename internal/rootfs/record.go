//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// formatVersion is the version of imageRecord and nameRecord.
const formatVersion = 1

// The files in an image's directory.
const (
	rootName   = "root"
	recordName = "image.json"
	lockName   = "lock"
)

var errNewerFormat = errors.New("was stored by a newer release of parallel-cc")

// imageRecord is the stored description of an image.
type imageRecord struct {
	Version    int               `json:"version"`
	Env        []string          `json:"env,omitempty"`
	Volumes    []string          `json:"volumes,omitempty"`
	User       string            `json:"user,omitempty"`
	WorkingDir string            `json:"workingDir,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	Size       int64             `json:"size"`
}

// openImage is an image that cannot be pruned until its lock is released.
type openImage struct {
	Image
	lock *fileLock
}

func (o openImage) id() digest.Digest { return digest.Digest(o.ID) }

// openStored opens an image that is in the store. It returns ErrNotStored for any other.
func (s Store) openStored(ctx context.Context, id digest.Digest) (openImage, error) {
	lock, err := waitForLock(ctx, filepath.Join(s.imageDir(id), lockName), shared, func() {})
	if errors.Is(err, fs.ErrNotExist) {
		return openImage{}, fmt.Errorf("%w: %s", ErrNotStored, id)
	}
	if err != nil {
		return openImage{}, err
	}
	image, err := s.readImage(id)
	if err != nil {
		lock.release()
		return openImage{}, err
	}
	return openImage{Image: image, lock: lock}, nil
}

// readImage describes an image that is in the store. It returns ErrNotStored for any other.
func (s Store) readImage(id digest.Digest) (Image, error) {
	dir := s.imageDir(id)
	image, err := readImageIn(dir, id)
	switch {
	case err == nil:
		return image, nil
	case errors.Is(err, errNewerFormat):
		return Image{}, hint.With(err, "upgrade parallel-cc")
	case !fsutil.Exists(dir):
		return Image{}, fmt.Errorf("%w: %s", ErrNotStored, id)
	}
	return Image{}, hint.With(fmt.Errorf("the unpacked image in %s is damaged: %w", dir, err),
		"remove it with `parallel-cc sandbox prune`, and it will be unpacked again")
}

func readImageIn(dir string, id digest.Digest) (Image, error) {
	content, err := os.ReadFile(filepath.Join(dir, recordName))
	if err != nil {
		return Image{}, err
	}
	var record imageRecord
	// A field of the wrong type does not stop the decoding, so a newer record still gives its version.
	err = json.Unmarshal(content, &record)
	if record.Version > formatVersion {
		return Image{}, fmt.Errorf("the image in %s %w", dir, errNewerFormat)
	}
	if err != nil {
		return Image{}, err
	}
	root := filepath.Join(dir, rootName)
	if _, err := os.Lstat(root); err != nil {
		return Image{}, err
	}
	return Image{
		ID:         id.String(),
		Root:       root,
		Env:        record.Env,
		Volumes:    record.Volumes,
		User:       record.User,
		WorkingDir: record.WorkingDir,
		Labels:     record.Labels,
		Size:       record.Size,
	}, nil
}
