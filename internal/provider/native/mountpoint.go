//go:build linux && (amd64 || arm64)

package native

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// entryKind is the type of a directory entry.
type entryKind string

const (
	dirKind  entryKind = "dir"
	fileKind entryKind = "file"
	linkKind entryKind = "link"
)

// mountPoint is a path of the sandbox at which bubblewrap mounts something, or creates a link.
//
// Bubblewrap before 0.12 follows any symbolic link on the way to such a path while the host's files are still at
// /oldroot, and then creates files there. So the provider makes sure that it meets none.
type mountPoint struct {
	Path string    `json:"path"`
	Kind entryKind `json:"kind"`
}

// accepts reports whether bubblewrap can mount over an existing entry. info is nil if there is no entry.
func (k entryKind) accepts(info fs.FileInfo) bool {
	return info != nil && ((k == dirKind && info.IsDir()) || (k == fileKind && info.Mode().IsRegular()))
}

// kindOf returns the kind of mount point that a layer needs. The sandbox's own files need not exist yet.
func (d sandboxDir) kindOf(l layer) entryKind {
	switch {
	case l.option == symlink:
		return linkKind
	case l.option == tmpfs || slices.Contains(d.ownDirs(), l.source) || fsutil.IsDir(l.source):
		return dirKind
	}
	return fileKind
}

// writableDir is a host directory that a sandbox can write when it runs. The sandbox must not be running.
type writableDir struct {
	root *os.Root
	// below is the image that the directory is a layer over, or empty.
	below imageTree
	// madeDirs holds the paths that are known to be directories.
	madeDirs map[string]bool
}

// withWritableDir opens dir for the time that use runs.
func withWritableDir(dir string, below imageTree, use func(writableDir) error) error {
	if err := grantOwnerAccess(dir); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return use(writableDir{root: root, below: below, madeDirs: map[string]bool{}})
}

// grantOwnerAccess undoes a chmod by which a sandbox has closed the top of one of its directories.
func grantOwnerAccess(dir string) error {
	info, err := os.Stat(dir)
	if err != nil || info.Mode()&ownerAccess == ownerAccess {
		return err
	}
	return os.Chmod(dir, info.Mode()|ownerAccess)
}

const ownerAccess fs.FileMode = 0o700

// makeMountPoint creates a mount point, with a real directory at each step on the way. In a writable layer, those hide
// whatever other than a directory the image has at the same paths.
func (w writableDir) makeMountPoint(point mountPoint) error {
	if point.Kind == dirKind {
		return w.makeDirs(point.Path)
	}
	if err := w.makeDirs(filepath.Dir(point.Path)); err != nil {
		return err
	}
	existing, err := w.keepOrMoveAside(point.Path, fileKind)
	if err != nil || existing != nil {
		return err
	}
	return w.root.WriteFile("."+point.Path, nil, 0o644)
}

func (w writableDir) makeDirs(target string) error {
	for _, name := range pathsDownTo(target) {
		if w.madeDirs[name] || name == "/" {
			continue
		}
		if err := w.makeDir(name); err != nil {
			return err
		}
		w.madeDirs[name] = true
	}
	return nil
}

func (w writableDir) makeDir(name string) error {
	existing, err := w.keepOrMoveAside(name, dirKind)
	switch {
	case err != nil:
		return err
	case existing != nil && existing.Mode()&ownerAccess == ownerAccess:
		return nil
	case existing != nil:
		return w.root.Chmod("."+name, existing.Mode()|ownerAccess)
	}
	err = w.root.Mkdir("."+name, ownerAccess)
	if errors.Is(err, fs.ErrExist) {
		return w.makeDir(name) // Another sandbox that shares the cache is starting too.
	}
	if err != nil {
		return err
	}
	// The sandbox sees the mode of the layer's directory, and not that of the image's.
	mode := fs.FileMode(0o755)
	if w.below != "" && w.below.hasDir(name) {
		mode = w.below.lstat(name).Mode()
	}
	return w.root.Chmod("."+name, mode)
}

// keepOrMoveAside returns the entry at name if it is of the wanted kind. Otherwise it frees the name, and returns nil.
// What the sandbox has left there is renamed and not deleted, because it may be the user's work.
func (w writableDir) keepOrMoveAside(name string, wanted entryKind) (fs.FileInfo, error) {
	info, err := w.root.Lstat("." + name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case wanted.accepts(info):
		return info, nil
	}
	return nil, w.root.Rename("."+name, "."+name+".moved-"+strconv.FormatInt(time.Now().UnixMilli(), 10))
}

// clearMountPoints removes the links that a sandbox has left on the way to the mounts in its own directories.
// It does the same in the cache, where an earlier sandbox may have left them.
func (d sandboxDir) clearMountPoints(r record) error {
	v := &view{layers: parseMounts(r.Args)}
	for _, l := range v.layers {
		parent := v.layerAt(filepath.Dir(l.target))
		// In the copy of a checkout, a link cannot be moved aside, because that would count as the user's change.
		if parent.source == d.path(workspaceDir) {
			if err := d.refuseLinkOnTheWay(parent, l.target); err != nil {
				return err
			}
			continue
		}
		isOwn := slices.Contains(d.ownDirs(), parent.source)
		isCache := r.Cache != "" && parent.source == r.Cache
		if !isOwn && !isCache {
			continue
		}
		point := mountPoint{Path: strings.TrimPrefix(l.target, parent.target), Kind: d.kindOf(l)}
		err := withWritableDir(parent.source, "", func(w writableDir) error { return w.makeMountPoint(point) })
		if err != nil {
			return err
		}
	}
	return nil
}

// refuseLinkOnTheWay fails if the bind mount parent has a symbolic link at or above a mount point.
func (d sandboxDir) refuseLinkOnTheWay(parent layer, target string) error {
	for _, name := range pathsDownTo(strings.TrimPrefix(target, parent.target)) {
		info, err := os.Lstat(parent.source + name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		if info.Mode().Type() == fs.ModeSymlink {
			id := provider.ID(filepath.Base(string(d)))
			link := parent.target + name
			return hint.New(
				fmt.Sprintf("cannot mount %s, because %s has been replaced by a symbolic link", target, link),
				"remove the sandbox with `parallel-cc sandbox kill "+id.Short()+"`, which keeps its changes, "+
					"and create a new one")
		}
	}
	return nil
}
