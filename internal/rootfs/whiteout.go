//go:build linux && (amd64 || arm64)

package rootfs

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// whiteoutPrefix starts the name of an entry that deletes the file with the rest of that name.
	whiteoutPrefix = ".wh."
	// opaqueMarker is the name of an entry that deletes everything in its directory.
	opaqueMarker = ".wh..wh..opq"
)

// isWhiteout also accepts what is below a directory with the prefix, where AUFS kept files of its own.
func isWhiteout(name string) bool {
	return strings.HasPrefix(name, whiteoutPrefix) || strings.Contains(name, "/"+whiteoutPrefix)
}

// applyWhiteout deletes files of the lower layers. What the current layer has written stays, wherever in the layer the
// whiteout is. As on overlayfs, a whiteout does not act through a symbolic link.
func (t *tree) applyWhiteout(name string) error {
	base := path.Base(name)
	target, ok := strings.CutPrefix(base, whiteoutPrefix)
	if !ok {
		return nil
	}
	if target == "" || target == "." || target == ".." {
		return invalidImageError("the whiteout names no file")
	}
	if err := t.leaveParent(); err != nil {
		return err
	}
	walk := resolver{top: t.top}
	dir, err := walk.open(path.Dir(name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	if base == opaqueMarker {
		return t.removeLowerChildren(dir)
	}
	return dir.keepingTime(func() error { return t.removeLower(dir, target) })
}

// removeLower deletes the part of a file or directory that comes from the lower layers.
func (t *tree) removeLower(dir directory, name string) error {
	if !t.written.has(dir.pathOf(name)) {
		return dir.RemoveAll(name)
	}
	info, err := dir.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || !info.IsDir() {
		return err
	}
	child, err := dir.openChild(name)
	if err != nil {
		return err
	}
	defer child.Close()
	return t.removeLowerChildren(child)
}

func (t *tree) removeLowerChildren(dir directory) error {
	// Reading each directory only once keeps a layer of many whiteouts from taking quadratic time.
	if t.cleared.has(dir.path) {
		return nil
	}
	t.cleared.add(dir.path)
	return dir.keepingTime(func() error {
		return eachChild(dir.Root, func(child fs.FileInfo) error { return t.removeLower(dir, child.Name()) })
	})
}
