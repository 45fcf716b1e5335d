//go:build linux

package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/tunnel"
)

// runSeed copies from to a path of the same base name, unless that exists: it may
// be the user's. With a last slash, each thing in it is seeded, and HOME is written over.
func runSeed(from, to string) error {
	if dir, each := strings.CutSuffix(to, "/"); each {
		entries, err := os.ReadDir(from)
		for _, entry := range entries {
			if source := filepath.Join(from, entry.Name()); dir == os.Getenv("HOME") {
				err = errors.Join(err, duplicate(source, dir))
			} else {
				err = errors.Join(err, runSeed(source, to+entry.Name()))
			}
		}
		return err
	}
	parent := filepath.Dir(to)
	if _, err := os.Lstat(to); err == nil {
		return nil
	}
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	// By way of a name of its own, or a part would be taken for the whole next time.
	partial, err := os.MkdirTemp(parent, ".parallel-cc-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(partial)
	if err := duplicate(from, partial); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(partial, filepath.Base(from)), to); !errors.Is(err, os.ErrExist) {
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
