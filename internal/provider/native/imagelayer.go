//go:build linux && (amd64 || arm64)

package native

import (
	"errors"
	"os"
	"path"

	"parallel-cc/internal/fsutil"
)

// The entries of a sandboxDir that make up the writable layer over an image. The layer is on disk, and not in a tmpfs,
// because the sandbox may have no memory limit, and because a kept sandbox's files outlast a stop.
const (
	layerDir = "layer"
	// layerWorkDir is where the kernel prepares the files that it then moves to layerDir.
	layerWorkDir = "layer-work"
)

// layerEntry is something that a new writable layer holds.
type layerEntry struct {
	path string
	kind entryKind
	// content is that of a file, or the text of a link.
	content string
}

// createLayer creates the writable layer, in place of any that an earlier sandbox with this id had.
func (d sandboxDir) createLayer(image imageTree, entries []layerEntry) error {
	for _, name := range []string{layerDir, layerWorkDir} {
		if err := errors.Join(fsutil.RemoveAll(d.path(name)), os.Mkdir(d.path(name), 0o755)); err != nil {
			return err
		}
	}
	return withWritableDir(d.path(layerDir), image, func(w writableDir) error {
		for _, entry := range entries {
			if err := entry.create(w); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e layerEntry) create(w writableDir) error {
	if e.kind == dirKind {
		return w.makeDirs(e.path)
	}
	if err := w.makeDirs(path.Dir(e.path)); err != nil {
		return err
	}
	if e.kind == linkKind {
		return w.root.Symlink(e.content, "."+e.path)
	}
	return w.root.WriteFile("."+e.path, []byte(e.content), 0o644)
}

// prepareLayer creates the mount points in the writable layer, and returns the arguments that make the layer over the
// image the sandbox's root. It runs at every start, because the sandbox may have replaced a directory with a link.
func (d sandboxDir) prepareLayer(image imageTree, points []mountPoint) ([]string, error) {
	err := withWritableDir(d.path(layerDir), image, func(w writableDir) error {
		for _, point := range points {
			if err := w.makeMountPoint(point); err != nil {
				return err
			}
		}
		return nil
	})
	return overlayArgs(string(image), d.path(layerDir), d.path(layerWorkDir), "/"), err
}

func overlayArgs(lower, upper, work, target string) []string {
	return []string{"--overlay-src", lower, "--overlay", upper, work, target}
}
