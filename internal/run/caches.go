package run

import (
	"context"
	"errors"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// PruneCaches removes the caches of checkouts that are gone, or with all, every
// cache that no session uses. It names them.
func (r Runner) PruneCaches(ctx context.Context, all bool) ([]string, error) {
	store := r.Store
	caches, err := store.Caches()
	if err != nil {
		return nil, err
	}
	ids, err := store.List()
	errs := []error{err}
	var pruned []string
	for _, cache := range caches {
		inUse := slices.ContainsFunc(ids, func(id provider.ID) bool { return store.Read(id).Checkout == cache.Checkout })
		if err != nil || inUse || (!all && fsutil.Exists(cache.Checkout)) {
			continue
		}
		if errs = append(errs, cache.Remove()); errs[len(errs)-1] == nil {
			pruned = append(pruned, cache.Checkout)
		}
	}
	owner, err := store.Owner()
	if keeper := r.Provider.Features().Volumes; keeper != nil && all && owner != "" {
		var volumes []string
		volumes, err = keeper.PruneCaches(ctx, owner)
		pruned = append(pruned, volumes...)
	}
	errs = append(errs, err)
	return pruned, errors.Join(errs...)
}
