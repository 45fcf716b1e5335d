package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace/gitsync"
)

// PendingRefs are the refs that hold the commits of one run which could not be imported. They outlast the session.
type PendingRefs struct {
	record  session.Record
	journal session.PendingRefs
}

// PendingRefs returns the run's pending refs.
func (h *Handle) PendingRefs() PendingRefs {
	return PendingRefs{record: h.Record, journal: h.Dir().PendingRefs()}
}

// List returns the refs that still exist and have not been merged. It stops tracking the refs of a finished run once
// they are all deleted, or have long been merged.
func (p PendingRefs) List(ctx context.Context) []session.PendingRef {
	recorded := p.journal.List()
	if len(recorded) == 0 {
		return nil
	}
	unmerged := map[string][]string{}
	allDeleted := true
	for commonDir, refs := range p.byRepository(recorded) {
		existing, names, err := refs.Check(ctx)
		unmerged[commonDir] = names
		if err != nil || len(existing) > 0 {
			allDeleted = false
		}
	}
	pending := slices.DeleteFunc(recorded, func(ref session.PendingRef) bool {
		return !slices.Contains(unmerged[ref.CommonDir], ref.Ref)
	})
	if p.record.Finished && len(pending) == 0 && ctx.Err() == nil && (allDeleted || p.journal.IsExpired()) {
		_ = p.journal.Delete() // The next call tries again.
	}
	return pending
}

// Discard deletes the refs that have not been merged, and returns them.
func (p PendingRefs) Discard(ctx context.Context) ([]session.PendingRef, error) {
	pending := p.List(ctx)
	var errs []error
	for _, refs := range p.byRepository(pending) {
		errs = append(errs, refs.Delete(ctx))
	}
	errs = append(errs, context.Cause(ctx))
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("delete the pending refs: %w", err)
	}
	return pending, p.journal.Delete()
}

// byRepository groups refs by the git directory that has them.
func (p PendingRefs) byRepository(refs []session.PendingRef) map[string]gitsync.PendingRefSet {
	groups := map[string]gitsync.PendingRefSet{}
	for _, ref := range refs {
		group := groups[ref.CommonDir]
		group.Checkout = p.record.Checkout
		group.CommonDir = ref.CommonDir
		group.Names = append(group.Names, ref.Ref)
		groups[ref.CommonDir] = group
	}
	return groups
}
