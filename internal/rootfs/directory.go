//go:build linux && (amd64 || arm64)

package rootfs

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// maxResolveSteps bounds the names that are looked up for one path, including those in the targets of its links.
const maxResolveSteps = 4 * maxPathDepth

// directory is an open directory of a tree. Nothing that is done through it can reach above it.
type directory struct {
	*os.Root
	// path leads from the top of the tree to the directory, through no symbolic link. It is "." for the top.
	path string
}

func (d directory) pathOf(name string) string { return path.Join(d.path, name) }

func (d directory) openChild(name string) (directory, error) {
	child, err := d.OpenRoot(name)
	return directory{Root: child, path: d.pathOf(name)}, err
}

// keepingTime calls change, and then undoes its effect on the directory's modification time.
func (d directory) keepingTime(change func() error) error {
	info, err := d.Stat(".")
	if err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	return d.Chtimes(".", time.Time{}, info.ModTime())
}

// setLinkTime sets the modification time of a symbolic link itself, which os.Root cannot do.
func (d directory) setLinkTime(name string, modified time.Time) error {
	dir, err := d.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	stamp := unix.NsecToTimespec(modified.UnixNano())
	return unix.UtimesNanoAt(int(dir.Fd()), name, []unix.Timespec{stamp, stamp}, unix.AT_SYMLINK_NOFOLLOW)
}

// resolver opens a directory of a tree as a process would that has the tree as its root: an absolute link starts at the
// top, and ".." ends there. os.Root alone would refuse both, though images have links such as /var/run to /run.
type resolver struct {
	top *os.Root
	// followLinks is false to treat a symbolic link like any other file that is not a directory.
	followLinks bool
	// create makes a directory that is missing. If it is nil, a missing directory is an error.
	create func(parent directory, name string) error

	// stack holds the directories from the top to the current one.
	stack []directory
	// pending holds the names that have yet to be looked up.
	pending []string
}

// open returns the directory at a path. The caller must close it.
func (r *resolver) open(name string) (directory, error) {
	top, err := r.top.OpenRoot(".")
	if err != nil {
		return directory{}, err
	}
	r.stack = []directory{{Root: top, path: "."}}
	r.pending = strings.Split(name, "/")
	defer r.popTo(0)

	for steps := 0; len(r.pending) > 0; steps++ {
		if steps == maxResolveSteps {
			return directory{}, unix.ELOOP
		}
		next := r.pending[0]
		r.pending = r.pending[1:]
		if err := r.step(next); err != nil {
			return directory{}, err
		}
	}
	found := r.stack[len(r.stack)-1]
	r.stack = r.stack[:len(r.stack)-1]
	return found, nil
}

func (r *resolver) step(name string) error {
	switch name {
	case "", ".":
		return nil
	case "..":
		r.popTo(max(1, len(r.stack)-1))
		return nil
	}
	current := r.stack[len(r.stack)-1]
	info, err := current.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && r.create != nil:
		if err := r.create(current, name); err != nil {
			return err
		}
	case err != nil:
		return err
	case info.Mode().Type() == fs.ModeSymlink && r.followLinks:
		return r.follow(current, name)
	case !info.IsDir():
		return unix.ENOTDIR
	}
	return r.descend(current, name)
}

func (r *resolver) follow(current directory, name string) error {
	target, err := current.Readlink(name)
	if err != nil {
		return err
	}
	if path.IsAbs(target) {
		r.popTo(1)
	}
	r.pending = append(strings.Split(target, "/"), r.pending...)
	return nil
}

func (r *resolver) descend(current directory, name string) error {
	// Links can make a path longer and deeper than the name that a layer gives.
	if err := checkPathLimits(current.pathOf(name)); err != nil {
		return err
	}
	child, err := current.openChild(name)
	if err != nil {
		return err
	}
	r.stack = append(r.stack, child)
	return nil
}

func (r *resolver) popTo(depth int) {
	for _, dir := range r.stack[depth:] {
		_ = dir.Close()
	}
	r.stack = r.stack[:depth]
}

func checkPathLimits(name string) error {
	if len(name) > maxPathLength {
		return limitError("a path is longer than the limit of %d bytes", maxPathLength)
	}
	if strings.Count(name, "/") > maxPathDepth {
		return limitError("a path is deeper than the limit of %d directories", maxPathDepth)
	}
	return nil
}

// cleanPath makes a name in a layer relative to the top of the tree.
func cleanPath(name string) (string, error) {
	cleaned := path.Clean(strings.TrimLeft(name, "/"))
	if cleaned == ".." || strings.HasPrefix(cleaned, "../") {
		return "", invalidImageError("the path leads out of the image")
	}
	return cleaned, checkPathLimits(cleaned)
}
