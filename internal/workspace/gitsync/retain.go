package gitsync

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
)

// A sandbox's commits build on objects of the host, which `git gc` deletes once
// no ref leads to them. Hard links in the session keep those files. Unlike a pin,
// they need no git process and write nothing in the git directory, so every run
// has them from its start, and one that is killed keeps them.

// maxRetained bounds the time that the links add to a run.
const maxRetained = 1000

func (r *Repo) retainedDir() string { return filepath.Join(r.Dir, "retained") }

// retainObjects links the host's object files, and reports whether it got them
// all. It cannot if they are too many, or on another file system.
func (r *Repo) retainObjects() bool {
	objects := r.ObjectDirs()[0]
	names, ok := objectFiles(objects)
	if !ok || os.MkdirAll(r.retainedDir(), 0o700) != nil {
		return false
	}
	for _, name := range names {
		// One directory for all, since making and removing 256 would cost more than the links.
		err := os.Link(filepath.Join(objects, name), filepath.Join(r.retainedDir(), strings.Replace(name, "/", "-", 1)))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return false
		}
	}
	return true
}

// objectFiles lists the loose objects and packs in an object directory, unless they are over maxRetained.
func objectFiles(objects string) (names []string, ok bool) {
	dirs, err := os.ReadDir(objects)
	if err != nil {
		return nil, false
	}
	for _, dir := range dirs {
		if len(dir.Name()) != 2 && dir.Name() != "pack" {
			continue
		}
		entries, _ := os.ReadDir(filepath.Join(objects, dir.Name())) // git removes those that become empty
		for _, entry := range entries {
			extension := filepath.Ext(entry.Name())
			if isOID(dir.Name()+entry.Name()) || extension == ".pack" || extension == ".idx" {
				names = append(names, dir.Name()+"/"+entry.Name())
			}
		}
		if len(names) > maxRetained {
			return nil, false
		}
	}
	return names, true
}

// restoreRetained gives the neutral repository the files that the host has
// deleted since. What the sandbox's work needs of them is then imported with it.
// It follows quarantine, which must not write through one of these links.
func (m *merger) restoreRetained() error {
	objects := m.ObjectDirs()[0]
	entries, _ := os.ReadDir(m.retainedDir()) // a run may have none
	for _, entry := range entries {
		name := strings.Replace(entry.Name(), "-", "/", 1)
		if fsutil.Exists(filepath.Join(objects, name)) {
			continue
		}
		target := filepath.Join(m.neutral.dir, "objects", name)
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		if err := os.Link(filepath.Join(m.retainedDir(), entry.Name()), target); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
