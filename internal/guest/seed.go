//go:build linux

package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/tunnel"
)

// runSeed copies a template's files from one path to another with the same base
// name. If the destination ends in a slash, it copies each entry of from separately.
func runSeed(from, to, stagingDir string, userMounts []string) error {
	if _, err := os.Lstat(from); errors.Is(err, os.ErrNotExist) {
		return nil // No mount hid the path when the template was captured, so it has no separate copy.
	}
	s := seeder{userMounts: userMounts, stagingDir: stagingDir}
	if dir, ok := strings.CutSuffix(to, "/"); ok {
		return s.seedEntries(from, dir)
	}
	return s.seed(from, to)
}

// seeder copies a template's files to a place where a mount hides those of the image.
type seeder struct {
	// userMounts are the mount points that the user asked for. Nothing is copied into them.
	userMounts []string
	// stagingDir is set if the destination outlives the sandbox, as a cache does. Nothing there is replaced. A
	// copy is made in stagingDir and then renamed, so that a later run cannot mistake a partial copy for a whole one.
	stagingDir string
}

// seedEntries seeds each entry of the directory from into the directory to.
func (s seeder) seedEntries(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := s.seed(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (s seeder) seed(from, to string) error {
	source, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if s.isInUserMount(to) {
		return nil
	}
	destination, err := os.Lstat(to)
	exists := err == nil
	switch {
	case s.stagingDir != "" && exists:
		return nil
	case s.stagingDir != "":
		return s.copyAtomically(from, to)
	case exists && destination.IsDir() && source.IsDir():
		return s.seedEntries(from, to)
	case exists && source.IsDir():
		// A package manager's setup has put a link where the template has a directory.
		if err := os.Remove(to); err != nil {
			return err
		}
		return copyInto(from, filepath.Dir(to))
	default:
		return copyInto(from, filepath.Dir(to))
	}
}

func (s seeder) isInUserMount(path string) bool {
	return slices.ContainsFunc(s.userMounts, func(mount string) bool { return strings.HasPrefix(path+"/", mount+"/") })
}

func (s seeder) copyAtomically(from, to string) error {
	defer os.RemoveAll(s.stagingDir)
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	if err := copyInto(from, s.stagingDir); err != nil {
		return err
	}
	err := os.Rename(filepath.Join(s.stagingDir, filepath.Base(from)), to)
	if errors.Is(err, os.ErrExist) {
		return nil // Another run has seeded the same path meanwhile.
	}
	return err
}

// copyInto copies a file or directory tree into dir, under its base name.
func copyInto(source, dir string) error {
	r, w := io.Pipe()
	defer r.Close()
	go func() { // It ends when r is closed, at the latest.
		_, err := packTree(w, source)
		_ = w.CloseWithError(err)
	}()
	return unpack(r, tunnel.Transfer{Path: tunnel.Raw(dir)})
}
