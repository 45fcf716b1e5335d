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

const (
	// cacheDataName is the directory that a sandbox mounts.
	cacheDataName = "data"
	// cacheLabelName is the file that names the cache's checkout. It is outside the data, where no sandbox can edit it.
	cacheLabelName = "checkout"
	ledgerSuffix   = ".delivered"
)

// Caches holds one cache for each checkout, in which runs keep build results and downloaded packages.
type Caches struct{ path string }

// Cache is the cache of one checkout.
type Cache struct {
	Checkout string
	dir      string
}

// Prepare returns the directory to mount as a checkout's cache, and creates it if necessary.
func (c Caches) Prepare(checkout string) (string, error) {
	dir := filepath.Join(c.path, digest(checkout))
	data := filepath.Join(dir, cacheDataName)
	if fsutil.IsDir(data) {
		return data, nil
	}
	if err := fsutil.WriteVolatile(filepath.Join(dir, cacheLabelName), []byte(checkout), 0o600); err != nil {
		return "", fmt.Errorf("create the cache directory: %w", err)
	}
	if err := os.MkdirAll(data, 0o700); err != nil {
		return "", fmt.Errorf("create the cache directory: %w", err)
	}
	return data, nil
}

// LedgerFile returns the file that lists the files which copied workspaces have added to a checkout.
func (c Caches) LedgerFile(checkout string) string {
	return filepath.Join(c.path, digest(checkout)+ledgerSuffix)
}

// List returns the cache of every checkout. It ignores entries that parallel-cc did not create.
func (c Caches) List() ([]Cache, error) {
	entries, err := os.ReadDir(c.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var caches []Cache
	for _, entry := range entries {
		dir := filepath.Join(c.path, entry.Name())
		checkout, _ := os.ReadFile(filepath.Join(dir, cacheLabelName))
		if entry.Name() == digest(string(checkout)) {
			caches = append(caches, Cache{Checkout: string(checkout), dir: dir})
		}
	}
	return caches, nil
}

// Remove deletes the cache and its ledger.
func (c Cache) Remove() error {
	// The data goes first, because List would never find data whose label is gone.
	if err := fsutil.RemoveAll(filepath.Join(c.dir, cacheDataName)); err != nil {
		return hint.With(err, "delete "+c.dir+" as root")
	}
	return errors.Join(os.RemoveAll(c.dir+ledgerSuffix), os.RemoveAll(c.dir))
}
