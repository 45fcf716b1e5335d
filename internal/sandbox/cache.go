package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// withCache returns the request with the mounts that hold the stores of package managers.
func (p planner) withCache(request provider.Spec) (provider.Spec, error) {
	pnpmStore := filepath.Join(request.Scratch, "pnpm-store")
	if !p.spec.NoCache {
		cache, err := p.state.Caches().Prepare(p.spec.Checkout)
		if err != nil {
			return provider.Spec{}, err
		}
		request.Cache = cache.DataDir()
		pnpmStore = cache.PNPMStoreDir()
	}
	if !p.mountsPNPMStore(request) {
		return request, nil
	}
	// pnpm rejects a node_modules that was installed from a store at another path. So the sandbox's store is mounted
	// at the path of the host's, which the sandbox never sees.
	if err := os.MkdirAll(pnpmStore, 0o700); err != nil {
		return provider.Spec{}, fmt.Errorf("create pnpm's store: %w", err)
	}
	source, err := fsutil.Resolve(pnpmStore)
	if err != nil {
		return provider.Spec{}, fmt.Errorf("create pnpm's store: %w", err)
	}
	mount := provider.Mount{Source: source, Target: p.spec.PNPMStore, Writable: true, HostUserOnly: true}
	request.Mounts = append(slices.Clone(request.Mounts), mount)
	return request, nil
}

// mountsPNPMStore reports whether a store can be mounted at the path of the host's, without touching another mount.
func (p planner) mountsPNPMStore(request provider.Spec) bool {
	store := p.spec.PNPMStore
	if store == "" || request.Remote || p.spec.Container != nil {
		return false
	}
	taken := []string{provider.WorkspaceDir, provider.HomeDir, provider.PrivateDir}
	for _, mount := range request.Mounts {
		taken = append(taken, mount.Target)
	}
	return !slices.ContainsFunc(taken, func(dir string) bool {
		_, isBelow := fsutil.Below(dir, store)
		_, isAbove := fsutil.Below(store, dir)
		return isBelow || isAbove
	})
}

// setUpPackageManagers has the guest point the package managers at the cache. Only the guest can see what the image
// has set and downloaded.
func (c connector) setUpPackageManagers(ctx context.Context, conn connection) error {
	setup := tunnel.PackageSetup{Home: provider.HomeDir}
	if conn.applied.Cache {
		setup.Image = "image " + conn.applied.Image
	}
	if fsutil.RepositoryOf(c.spec.Checkout) != c.spec.Checkout {
		setup.Worktree = digest(c.spec.Checkout)
	}
	for _, mount := range c.spec.Workspace.Mounts {
		setup.Mounts = append(setup.Mounts, tunnel.Raw(mount.Target))
	}
	isStore := func(mount provider.Mount) bool { return mount.Target == c.spec.PNPMStore }
	if slices.ContainsFunc(conn.applied.Mounts, isStore) {
		setup.PNPMStore = tunnel.Raw(c.spec.PNPMStore)
	}
	_, err := conn.guest.Examine(ctx, tunnel.Examine{Packages: &setup})
	return err
}
