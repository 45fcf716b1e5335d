package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/transfer"
)

// PinLater is Pin for a run that may be short, and then writes nothing to the repository.
func (w *Workspace) PinLater(ctx context.Context, label string) {
	for _, repo := range w.Repos {
		repo.PinLater(ctx, gitsync.PinPrefix+label)
	}
}

// MergeParked merges a ref below refs/parallel-cc/ into the checkout.
func (c Checkout) MergeParked(ctx context.Context, ref string) (gitsync.Merged, error) {
	scratch, err := os.MkdirTemp("", "parallel-cc-merge-")
	if err != nil {
		return gitsync.Merged{}, err
	}
	defer func() { _ = fsutil.RemoveAll(scratch) }()
	repo, err := gitsync.Open(ctx, c.Top, ".", scratch)
	if err != nil {
		return gitsync.Merged{}, hint.With(fmt.Errorf("open the repository in %s: %w", c.Top, err), "run this in the checkout, or pass --repo")
	}
	return repo.MergeParked(ctx, ref, (&Workspace{Checkout: c.Top}).Withholder())
}

// isGone reports whether there is no checkout to apply the work to.
func (w *Workspace) isGone() bool {
	return !fsutil.IsDir(w.Checkout) || (len(w.Repos) > 0 && w.Repos[0].IsRemoved())
}

// rescue is Land for a checkout that is gone. The repository of a linked worktree
// is elsewhere, and keeps the commits. Anything else needs the checkout back.
func (w *Workspace) rescue(ctx context.Context, how Landing) (result Result, err error) {
	gone := hint.New("the checkout "+w.Checkout+" is gone", "put it back there")
	if len(w.Repos) == 0 || !fsutil.IsDir(w.Repos[0].CommonDir) {
		return result, gone
	}
	unlock, err := how.Lock(ctx, w.Repos[0].CommonDir)
	if err != nil {
		return result, err
	}
	defer unlock()
	// A worktree that its repository still lists may only have been moved.
	needsCheckout := how.lasting || !w.Repos[0].IsRemoved() || w.hasUnappliedFiles()
	for _, repo := range slices.Backward(w.Repos) {
		if !fsutil.IsDir(repo.CommonDir) { // a submodule's went with the worktree
			needsCheckout = needsCheckout || repo.Touched()
			continue
		}
		outcome, err := repo.Rescue(ctx, w.refLabel(how.Label))
		result.take(outcome)
		if err != nil {
			return result, errors.Join(gone, err)
		}
	}
	if needsCheckout {
		return result, gone
	}
	return result, nil
}

func (w *Workspace) hasUnappliedFiles() bool {
	if !w.Copy {
		return false
	}
	changes, err := transfer.LoadChanges(w.changesFile())
	return err != nil || len(changes) > 0
}

// refLabel names this landing's refs, apart from those of a kept sandbox's earlier ones.
func (w *Workspace) refLabel(label string) string {
	if w.Rounds == 0 {
		return label
	}
	return fmt.Sprint(label, "-", w.Rounds+1)
}
