//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"
)

// packedImage is an image whose layers have yet to be read.
type packedImage struct {
	config imageConfig
	// layers has an element for each of the configuration's DiffIDs, the lowest layer first.
	layers []packedLayer
}

// packedLayer is a tar archive, which may be compressed.
type packedLayer struct {
	size int64
	open func(ctx context.Context) io.ReadCloser
}

// size returns the size of all layers, or an error if that is over the limit.
func (p packedImage) size(limit int64) (int64, error) {
	budget := byteBudget{limit: limit}
	for _, layer := range p.layers {
		if err := budget.spend(layer.size); err != nil {
			return 0, err
		}
	}
	return budget.used, nil
}

// unpack builds an image in a work area, moves it into the store, and opens it. The verb describes the progress.
func (s Store) unpack(ctx context.Context, area workArea, packed packedImage, verb string) (openImage, error) {
	total, err := packed.size(s.limits().size)
	if err != nil {
		return openImage{}, err
	}
	if err := checkFreeSpace(s.Dir, total); err != nil {
		return openImage{}, err
	}
	if err := os.Mkdir(area.dir, 0o700); err != nil {
		return openImage{}, err
	}
	// syncfs reports only the write errors that happened after its descriptor was opened.
	dir, err := os.Open(area.dir)
	if err != nil {
		return openImage{}, err
	}
	defer dir.Close()

	defer s.Log.Status("")
	root := filepath.Join(area.dir, rootName)
	if err := s.applyLayers(ctx, root, packed, &progress{log: s.Log, verb: verb, total: total}); err != nil {
		return openImage{}, err
	}
	s.Log.Status("writing the image to the disk")
	record, err := json.Marshal(packed.config.record(diskUsage(root)))
	if err != nil {
		return openImage{}, err
	}
	if err := os.WriteFile(filepath.Join(area.dir, recordName), record, 0o600); err != nil {
		return openImage{}, err
	}
	if err := syncFileSystem(dir); err != nil {
		return openImage{}, err
	}
	return s.moveIn(ctx, area, packed.config.id)
}

func (s Store) applyLayers(ctx context.Context, root string, packed packedImage, meter *progress) error {
	tree, err := createTree(root, s.limits())
	if err != nil {
		return err
	}
	defer tree.close()
	decoder := layerDecoder{meter: meter, budget: byteBudget{limit: s.limits().size}}
	for i, layer := range packed.layers {
		err := decoder.read(ctx, layer, packed.config.RootFS.DiffIDs[i], func(archive io.Reader) error {
			return tree.applyLayer(ctx, archive)
		})
		if err != nil {
			return fmt.Errorf("layer %d of %d: %w", i+1, len(packed.layers), err)
		}
	}
	return nil
}

// moveIn moves a complete image into the store, and opens it.
func (s Store) moveIn(ctx context.Context, area workArea, id digest.Digest) (openImage, error) {
	// The lock moves with the directory, so that the image cannot be pruned before it has been opened.
	lock, err := tryLock(filepath.Join(area.dir, lockName), shared)
	if err != nil {
		return openImage{}, err
	}
	defer lock.release()
	for ctx.Err() == nil {
		// The image exists if another process has just unpacked it from another source.
		if err := os.Rename(area.dir, s.imageDir(id)); err != nil && !errors.Is(err, fs.ErrExist) {
			return openImage{}, err
		}
		if err := syncDir(s.unpackedDir()); err != nil {
			return openImage{}, err
		}
		opened, err := s.openStored(ctx, id)
		if !errors.Is(err, ErrNotStored) {
			return opened, err
		}
	}
	return openImage{}, context.Cause(ctx)
}
