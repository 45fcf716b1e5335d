package cmd

import (
	"context"

	"parallel-cc/internal/sandbox"
)

// openPendingChanges returns the changes of a run that `sandbox diff` shows and `sandbox apply` applies. The caller
// must close them.
func openPendingChanges(ctx context.Context, t target) (sandbox.PendingChanges, error) {
	if err := t.CheckHasChanges(ctx); err != nil {
		return nil, err
	}
	return t.PendingChanges(ctx)
}
