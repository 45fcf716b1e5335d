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

// seeder copies a template's files to paths of the same base names.
type seeder struct {
	// mounts are the user's own, and are never entered.
	mounts []string
	// partial, if set, is for a place that lasts, where nothing is replaced. Files go by
	// way of that directory, or a part would be taken for the whole next time.
	partial string
}

// runSeed takes a destination that ends in a slash for each thing in it.
func runSeed(from, to, partial string, mounts []string) error {
	s := seeder{mounts, partial}
	if _, err := os.Lstat(from); errors.Is(err, os.ErrNotExist) {
		return nil // no mount hid it when it was captured
	}
	if dir, each := strings.CutSuffix(to, "/"); each {
		return s.seedEach(from, dir)
	}
	return s.seed(from, to)
}

func (s seeder) seedEach(from, dir string) error {
	entries, err := os.ReadDir(from)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = s.seed(filepath.Join(from, entries[i].Name()), filepath.Join(dir, entries[i].Name()))
	}
	return err
}

func (s seeder) seed(from, to string) error {
	there, missing := os.Lstat(to)
	source, err := os.Lstat(from)
	switch {
	case err != nil || slices.ContainsFunc(s.mounts, func(mount string) bool { return strings.HasPrefix(to+"/", mount+"/") }):
		return err
	case missing == nil && s.partial != "":
		return nil
	case missing == nil && there.IsDir() && source.IsDir():
		return s.seedEach(from, to)
	case s.partial == "":
		return duplicate(from, filepath.Dir(to))
	}
	defer os.RemoveAll(s.partial)
	if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), duplicate(from, s.partial)); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(s.partial, filepath.Base(from)), to); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil // another run was quicker
}

func duplicate(from, dir string) error {
	r, w := io.Pipe()
	defer r.Close()
	go func() { // ends when r closes
		_, err := pack(w, from)
		_ = w.CloseWithError(err)
	}()
	return unpack(r, tunnel.Transfer{Path: tunnel.Raw(dir)})
}
