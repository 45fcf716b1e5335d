package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// isBackup reports whether a parked ref only keeps a branch that the sandbox deleted, and so waits for nothing.
func isBackup(parked gitsync.Parked) bool {
	_, name, _ := strings.Cut(strings.TrimPrefix(parked.Ref, "refs/parallel-cc/"), "/")
	return strings.HasPrefix(name, "deleted/")
}

// IsPending reports whether any of the work has not reached the checkout, parked commits included.
func IsPending(work workspace.Result) bool {
	return work.Pending || slices.ContainsFunc(work.Parked, func(parked gitsync.Parked) bool { return !isBackup(parked) })
}

// noteParked records the refs that have just been parked, so that the run shows as pending.
func (h *homecoming) noteParked() {
	var refs []session.ParkedRef
	for _, parked := range h.result.Parked {
		i := slices.IndexFunc(h.work.Repos, func(repo *gitsync.Repo) bool { return repo.Path == parked.Repo })
		if isBackup(parked) || len(h.work.Repos) == 0 {
			continue
		}
		repo := h.work.Repos[max(i, 0)] // the commits of a repository that the sandbox made are kept in the checkout's own
		refs = append(refs, session.ParkedRef{CommonDir: repo.CommonDir, Repo: parked.Repo, Ref: parked.Ref, Reason: parked.Reason, Command: parked.Command})
	}
	if len(refs) == 0 {
		return
	}
	if err := h.Store.NoteParked(h.session.Record, refs); err != nil {
		h.Log.Warnf("`parallel-cc sandbox list` will not show that commits of this run are pending: %v", err)
	}
}

// byRepository groups a run's refs by the git directory that has them.
func (h *Handle) byRepository(refs []session.ParkedRef) map[string]gitsync.ParkedRefs {
	groups := map[string]gitsync.ParkedRefs{}
	for _, ref := range refs {
		names := groups[ref.CommonDir].Names
		names = append(names, ref.Ref)
		groups[ref.CommonDir] = gitsync.ParkedRefs{Checkout: h.Checkout, CommonDir: ref.CommonDir, Names: names}
	}
	return groups
}

// Parked returns the run's parked refs that still exist, and have not been merged.
// It forgets the refs of a finished run once they are gone, or long since merged.
func (h *Handle) Parked(ctx context.Context) []session.ParkedRef {
	noted := h.Store.Parked(h.ID)
	if len(noted) == 0 {
		return nil
	}
	unmerged := map[string][]string{}
	allGone := true
	for dir, group := range h.byRepository(noted) {
		existing, names, err := group.Check(ctx)
		unmerged[dir] = names
		allGone = allGone && err == nil && len(existing) == 0
	}
	pending := slices.DeleteFunc(noted, func(ref session.ParkedRef) bool { return !slices.Contains(unmerged[ref.CommonDir], ref.Ref) })
	if h.Finished && len(pending) == 0 && ctx.Err() == nil && (allGone || h.Store.ParkedLongAgo(h.ID)) {
		_ = h.Store.ForgetParked(h.ID) // the next look tries again
	}
	return pending
}

// DiscardParked deletes the run's parked refs that have not been merged, and returns them.
func (h *Handle) DiscardParked(ctx context.Context) ([]session.ParkedRef, error) {
	pending := h.Parked(ctx)
	var errs []error
	for _, group := range h.byRepository(pending) {
		errs = append(errs, group.Delete(ctx))
	}
	if err := errors.Join(append(errs, context.Cause(ctx))...); err != nil {
		return nil, fmt.Errorf("delete the parked commits: %w", err)
	}
	return pending, h.Store.ForgetParked(h.ID)
}
