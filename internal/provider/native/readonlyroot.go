//go:build linux && (amd64 || arm64)

package native

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// maxRootEntries bounds the entries that a read-only root repeats. Bubblewrap accepts 9000 arguments, and each mount
// slows it down.
const maxRootEntries = 1000

// readOnlyRoot shows an image in bubblewrap's empty root, for a sandbox that has no writable layer.
//
// No mount point can be created in a directory that is mounted read-only. So a directory of the image that lacks one is
// not mounted whole. It is created anew, and each of its entries is mounted or repeated in it.
type readOnlyRoot struct {
	image imageTree
	// etc, if its dir is set, stands in for the image's /etc.
	etc     etcCopy
	args    []string
	entries int
}

// readOnlyRootArgs returns the arguments that show all of an image except what is at the mount points.
func readOnlyRootArgs(image imageTree, etc etcCopy, points []mountPoint) ([]string, error) {
	root := &readOnlyRoot{image: image, etc: etc}
	err := root.addEntriesOf("/", points)
	return root.args, err
}

// source returns the tree that holds a path of the sandbox, and the path in that tree.
func (r *readOnlyRoot) source(name string) (imageTree, string) {
	if relative, inEtc := fsutil.Below(r.etc.target, name); inEtc && r.etc.dir != "" {
		return imageTree(filepath.Dir(r.etc.dir)), path.Join("/", filepath.Base(r.etc.dir), relative)
	}
	return r.image, name
}

func (r *readOnlyRoot) hostPath(name string) string {
	tree, inTree := r.source(name)
	return tree.hostPath(inTree)
}

func (r *readOnlyRoot) addEntriesOf(dir string, points []mountPoint) error {
	entries, err := os.ReadDir(r.hostPath(dir))
	if err != nil {
		return err
	}
	r.entries += len(entries)
	if r.entries > maxRootEntries {
		return hint.New(fmt.Sprintf("cannot add a mount point to the read-only image's %s, because the directories "+
			"that need one have more than %d entries", dir, maxRootEntries),
			"create the mount point in the image, or mount somewhere else")
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		isElsewhere := func(point mountPoint) bool { return !fsutil.BelowAny([]string{name}, point.Path) }
		if err := r.addEntry(name, entry, slices.DeleteFunc(slices.Clone(points), isElsewhere)); err != nil {
			return err
		}
	}
	return nil
}

// addEntry adds one entry of the image. points holds the mount points at and below it.
func (r *readOnlyRoot) addEntry(name string, entry fs.DirEntry, points []mountPoint) error {
	source := r.hostPath(name)
	switch {
	case len(points) > 0 && (points[0].Path == name || !entry.IsDir()):
		return nil // Bubblewrap creates what it needs in the entry's place.
	case entry.Type() == fs.ModeSymlink:
		destination, err := os.Readlink(source)
		r.args = append(r.args, symlink, destination, name)
		return err
	case entry.IsDir() && (isEmptyDir(source) || slices.ContainsFunc(points, r.lacks)):
		r.args = append(r.args, "--dir", name)
		return r.addEntriesOf(name, points)
	}
	r.args = append(r.args, readOnly, source, name)
	return nil
}

func (r *readOnlyRoot) lacks(point mountPoint) bool {
	tree, inTree := r.source(point.Path)
	return !point.Kind.accepts(tree.lstat(inTree))
}
