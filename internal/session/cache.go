package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// Cache is what the runs on one checkout keep between them.
type Cache struct {
	Checkout string
	dir      string
}

func (s Store) cachesDir() string { return filepath.Join(s.Dir, "caches") }

// CacheDir returns the directory for a checkout's build and package caches.
func (s Store) CacheDir(checkout string) (string, error) {
	dir := filepath.Join(s.cachesDir(), digest(checkout))
	data := filepath.Join(dir, "data")
	if fsutil.IsDir(data) {
		return data, nil
	}
	// Beside the data, not in it, where the sandbox could change it.
	err := fsutil.WriteVolatile(filepath.Join(dir, "checkout"), []byte(checkout), 0o600)
	if err == nil {
		err = os.MkdirAll(data, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("make the cache directory: %w", err)
	}
	return data, nil
}

// LedgerFile lists the files that copies of a checkout have added to it.
func (s Store) LedgerFile(checkout string) string {
	return filepath.Join(s.cachesDir(), digest(checkout)+".delivered")
}

// Caches lists the cache of every checkout.
func (s Store) Caches() ([]Cache, error) {
	entries, err := os.ReadDir(s.cachesDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var caches []Cache
	for _, entry := range entries {
		dir := filepath.Join(s.cachesDir(), entry.Name())
		checkout, _ := os.ReadFile(filepath.Join(dir, "checkout"))
		if entry.Name() == digest(string(checkout)) { // anything else is not of our making
			caches = append(caches, Cache{Checkout: string(checkout), dir: dir})
		}
	}
	return caches, nil
}

// Remove deletes the cache.
func (c Cache) Remove() error {
	// The data first: without its label, what is left would never be found again.
	if err := fsutil.RemoveAll(filepath.Join(c.dir, "data")); err != nil {
		return hint.With(err, "remove it as root: "+c.dir)
	}
	return errors.Join(os.RemoveAll(c.dir+".delivered"), os.RemoveAll(c.dir))
}
