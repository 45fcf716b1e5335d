package sandbox

import (
	"context"

	"parallel-cc/internal/session"
)

// CanDiscard reports whether a run may have pending changes or pending refs.
func CanDiscard(state session.StateDir, record session.Record) bool {
	return !record.Finished || len(state.Session(record.ID).PendingRefs().List()) > 0
}

// Discard deletes a run's pending changes and pending refs for good, and returns the refs that it deleted.
func (h *Handle) Discard(ctx context.Context) ([]session.PendingRef, error) {
	if h.Finished && h.IsBatch() {
		return nil, h.batchError()
	}
	// For a finished run without pending refs, discardChanges returns the error which says that nothing is pending.
	hasOnlyRefs := h.Finished && CanDiscard(h.manager.State, h.Record)
	if !hasOnlyRefs {
		if err := h.discardChanges(ctx); err != nil {
			return nil, err
		}
	}
	return h.PendingRefs().Discard(ctx)
}

func (h *Handle) discardChanges(ctx context.Context) error {
	changes, err := h.PendingChanges(ctx)
	if err != nil {
		return err
	}
	defer changes.Close()
	return changes.Discard(ctx)
}
