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
	// cacheWorktreesName is a directory with a file for each linked worktree that has used the cache, which names it.
	cacheWorktreesName = "worktrees"
	// cachePNPMName is pnpm's store. It is mounted by itself, so it must not be in the data, where a sandbox could
	// replace it with a link to any of the host's directories.
	cachePNPMName = "pnpm-store"
	ledgerSuffix  = ".delivered"
)

// Caches holds one cache for each repository, in which runs keep build results and downloaded packages.
type Caches struct{ path string }

// Cache is the cache that the worktrees of one repository share.
type Cache struct {
	// Checkout is the main worktree, or the repository if it is bare.
	Checkout string
	dir      string
}

// Prepare returns a checkout's cache, and creates it if necessary.
func (c Caches) Prepare(checkout string) (Cache, error) {
	// An earlier release gave a linked worktree a cache of its own, which stays in use until it is pruned.
	cache := c.named(checkout)
	if fsutil.IsDir(cache.DataDir()) {
		return cache, nil
	}
	cache = c.named(fsutil.RepositoryOf(checkout))
	if err := cache.create(checkout); err != nil {
		return Cache{}, fmt.Errorf("create the cache directory: %w", err)
	}
	return cache, nil
}

func (c Caches) named(checkout string) Cache {
	return Cache{Checkout: checkout, dir: filepath.Join(c.path, digest(checkout))}
}

// create makes whatever is missing for the given worktree to use the cache.
func (c Cache) create(worktree string) error {
	if !fsutil.IsDir(c.DataDir()) {
		if err := fsutil.WriteVolatile(filepath.Join(c.dir, cacheLabelName), []byte(c.Checkout), 0o600); err != nil {
			return err
		}
		if err := os.MkdirAll(c.DataDir(), 0o700); err != nil {
			return err
		}
	}
	if worktree == c.Checkout || fsutil.Exists(c.worktreeFile(worktree)) {
		return nil
	}
	return fsutil.WriteVolatile(c.worktreeFile(worktree), []byte(worktree), 0o600)
}

// DataDir returns the directory that a sandbox mounts as its cache.
func (c Cache) DataDir() string { return filepath.Join(c.dir, cacheDataName) }

// PNPMStoreDir returns the directory to mount as pnpm's store. It may not exist yet.
func (c Cache) PNPMStoreDir() string { return filepath.Join(c.dir, cachePNPMName) }

func (c Cache) worktreeFile(worktree string) string {
	return filepath.Join(c.dir, cacheWorktreesName, digest(worktree))
}

// Worktrees returns the linked worktrees that have used the cache. They may have been deleted since.
func (c Cache) Worktrees() []string {
	dir := filepath.Join(c.dir, cacheWorktreesName)
	entries, _ := os.ReadDir(dir)
	var worktrees []string
	for _, entry := range entries {
		worktree, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		if entry.Name() == digest(string(worktree)) {
			worktrees = append(worktrees, string(worktree))
		}
	}
	return worktrees
}

// Forget deletes what is stored for one linked worktree, which is only its ledger.
func (c Cache) Forget(worktree string) error {
	if err := os.RemoveAll(Caches{path: filepath.Dir(c.dir)}.LedgerFile(worktree)); err != nil {
		return err
	}
	return os.RemoveAll(c.worktreeFile(worktree))
}

// LedgerFile returns the file that lists the files which copied workspaces have added to a checkout.
func (c Caches) LedgerFile(checkout string) string {
	return filepath.Join(c.path, digest(checkout)+ledgerSuffix)
}

// List returns every cache. It ignores entries that parallel-cc did not create.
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

// Remove deletes the cache, and the ledgers of its checkouts.
func (c Cache) Remove() error {
	// The data goes first, because List would never find data whose label is gone.
	for _, dir := range []string{c.DataDir(), c.PNPMStoreDir()} {
		if err := fsutil.RemoveAll(dir); err != nil {
			return hint.With(err, "delete "+c.dir+" as root")
		}
	}
	for _, worktree := range c.Worktrees() {
		if err := c.Forget(worktree); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(c.dir+ledgerSuffix), os.RemoveAll(c.dir))
}
