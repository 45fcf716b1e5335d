package run

import (
	"context"
	"fmt"
	"slices"

	"parallel-cc/internal/fsutil"
)

// envFilesInCheckout returns this call's env files by their names in the checkout.
func (r *run) envFilesInCheckout() []string {
	var names []string
	for _, file := range r.Config.Sandbox.EnvFiles {
		if name, inside := fsutil.Within(r.Checkout.Top, file); inside {
			names = append(names, name)
		}
	}
	return names
}

// envFilesElsewhere returns those that only a --mount could show.
func (r *run) envFilesElsewhere() []string {
	return slices.DeleteFunc(slices.Clone(r.Config.Sandbox.EnvFiles), func(file string) bool {
		_, inside := fsutil.Within(r.Checkout.Top, file)
		return inside
	})
}

// storeEnvFiles adds the env files of an exec to the sandbox's, before a sync can send them in.
func (r *run) storeEnvFiles(ctx context.Context) error {
	names := r.envFilesInCheckout()
	if !r.shared || len(names) == 0 {
		return nil
	}
	release, err := r.Store.Share(ctx, r.session.ID)
	if err != nil {
		return fmt.Errorf("record the env files as secrets: %w", err)
	}
	defer release()
	return r.work.StoreEnvFiles(names)
}

// envFiles returns the sandbox's env files by their names in the checkout.
func (h *Handle) envFiles() ([]string, error) {
	work, err := h.loadWork()
	if work == nil {
		return nil, err
	}
	return work.Rules.EnvFiles, nil
}
