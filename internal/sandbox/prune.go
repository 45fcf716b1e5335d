package sandbox

import (
	"context"
	"errors"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox/pool"
)

// Prune applies the changes of every dead run of this state directory, on every provider, and removes what the runs
// left. It never discards a change. Of the kept sandboxes, it takes only those that have vanished from their provider.
func (m Manager) Prune(ctx context.Context) ([]Leftover, error) {
	m.requestKillOfVanished(ctx)
	m.State.RemoveTemporaryFiles()
	pool.RemoveAbandoned(m.State.PoolDir())

	records, _ := m.State.Sessions().Records() // The sweep reports the same error.
	managers := m.forEachProvider(ctx, records)
	if !slices.ContainsFunc(managers, m.hasSameProvider) {
		managers = append(managers, m)
	}
	var all []Leftover
	var errs []error
	for _, manager := range managers {
		found, err := sweeper{manager: manager}.sweep(ctx, applyUnlessHeld)
		all = append(all, found...)
		errs = append(errs, err)
	}
	return all, errors.Join(errs...)
}

// requestKillOfVanished lets a sweep remove the sessions of kept sandboxes that no longer exist.
func (m Manager) requestKillOfVanished(ctx context.Context) {
	listing, _ := m.List(ctx) // The sweep reports the same errors.
	for _, status := range listing.Sessions {
		if !status.Kept || status.OwnerAlive || status.LoadErr != nil || status.State != Vanished {
			continue
		}
		// The provider is also asked by id, because a list goes by labels, which a setting can change.
		if again, err := m.Open(ctx, status.Record).Status(ctx); err == nil && again.State == Vanished {
			_ = m.State.Session(status.ID).RequestKill()
		}
	}
}

// PruneCaches removes the caches whose checkouts all no longer exist, or with all, every cache that no session uses.
// It returns the names of the removed caches.
func (m Manager) PruneCaches(ctx context.Context, all bool) ([]string, error) {
	pruned, hostErr := m.pruneHostCaches(all)
	owner, err := m.State.OwnerLabel()
	volumes := m.Provider.Features().Volumes
	if !all || volumes == nil || owner == "" {
		return pruned, errors.Join(hostErr, err)
	}
	prunedVolumes, err := volumes.PruneCaches(ctx, owner)
	return append(pruned, prunedVolumes...), errors.Join(hostErr, err)
}

// PruneImages removes the images that any provider keeps in the state directory, except those that a sandbox uses.
func (m Manager) PruneImages(ctx context.Context) ([]provider.PrunedImage, error) {
	var all []provider.PrunedImage
	var errs []error
	for _, p := range m.Providers {
		if pruner := p.Features().ImagePruner; pruner != nil {
			pruned, err := pruner.PruneImages(ctx)
			all = append(all, pruned...)
			errs = append(errs, err)
		}
	}
	return all, errors.Join(errs...)
}

func (m Manager) pruneHostCaches(all bool) ([]string, error) {
	caches, err := m.State.Caches().List()
	if err != nil {
		return nil, err
	}
	records, err := m.State.Sessions().Records()
	if err != nil {
		return nil, err
	}
	inUse := map[string]bool{}
	for _, record := range records {
		inUse[record.Checkout] = true
	}
	var pruned []string
	var errs []error
	for _, cache := range caches {
		worktrees := cache.Worktrees()
		isNeeded := func(checkout string) bool { return inUse[checkout] || (!all && fsutil.Exists(checkout)) }
		if isNeeded(cache.Checkout) || slices.ContainsFunc(worktrees, isNeeded) {
			for _, worktree := range slices.DeleteFunc(worktrees, isNeeded) {
				errs = append(errs, cache.Forget(worktree))
			}
			continue
		}
		if err := cache.Remove(); err != nil {
			errs = append(errs, err)
			continue
		}
		pruned = append(pruned, cache.Checkout)
	}
	return pruned, errors.Join(errs...)
}
