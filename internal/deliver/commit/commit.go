package commit

import (
	"context"
	"errors"
	"maps"
)

// Result describes the branch at the end of a run. It is valid even when it is returned with an error.
type Result struct {
	// Tip is the branch's last commit, or "" if the run leaves no branch.
	Tip string
	// LeftOut holds the changed paths that the run's commit does not include.
	LeftOut LeftOut
	// Stripped holds the paths that were removed from the command's own commits.
	Stripped LeftOut
	// Abandoned is the ref or commit where the command left HEAD, if that does not descend from the branch.
	Abandoned string
}

// Commit commits what the run has changed. It calls verify after reading the files and before changing the branch, and
// commits nothing if verify fails. After any failure, the branch is left as Close leaves it.
func (b *Branch) Commit(ctx context.Context, message string, verify func() error) (Result, error) {
	if err := b.disableHooksAndFilters(ctx); err != nil {
		return Result{}, err
	}
	result, err := b.commitChanges(ctx, message, verify)
	if err != nil {
		closed, closeErr := b.Close(ctx)
		return closed, errors.Join(err, closeErr)
	}
	result.Tip, err = b.finish(ctx)
	return result, err
}

// Close ends a run without committing its remaining changes. The command's own commits stay on the branch, minus the
// files that may not go there.
func (b *Branch) Close(ctx context.Context) (Result, error) {
	if err := b.disableHooksAndFilters(ctx); err != nil {
		return Result{}, err
	}
	stripped, stripErr := b.stripOwnCommits(ctx)
	tip, finishErr := b.finish(ctx) // This cleans up, so it runs after an error too.
	return Result{Tip: tip, Stripped: stripped}, errors.Join(stripErr, finishErr)
}

// finish removes the scratch index and an unused branch. It returns the branch's tip, or "" if there is no branch.
func (b *Branch) finish(ctx context.Context) (string, error) {
	b.repo.removeScratchIndex(ctx)
	if b.deleteIfUnused(ctx) {
		return "", nil
	}
	return b.repo.resolve(ctx, b.ref())
}

// commitChanges rewrites the command's commits where it must, and adds the run's commit.
// It does not set the result's Tip.
func (b *Branch) commitChanges(ctx context.Context, message string, verify func() error) (Result, error) {
	conflicted, err := b.repo.hasConflicts(ctx)
	if err != nil {
		return Result{}, err
	}
	if conflicted {
		return Result{}, errors.New("some files have unresolved conflicts")
	}
	abandoned, err := b.returnToBranch(ctx)
	if err != nil {
		return Result{}, err
	}
	untracked, err := b.repo.listUntracked(ctx)
	if err != nil {
		return Result{}, err
	}
	rules, err := b.newRules(ctx, untracked)
	if err != nil {
		return Result{}, err
	}
	selector := newSelector(rules)
	selected, err := selector.selectFromWorkTree(ctx, untracked)
	if err != nil {
		return Result{}, err
	}
	if err := verify(); err != nil {
		return Result{}, err
	}
	everyPath := func(string) bool { return true }
	if err := b.repo.resetIndex(ctx, selected.index, everyPath); err != nil {
		return Result{}, err
	}
	tip, stripped, err := b.rewriteBranch(ctx, selector)
	if err != nil {
		return Result{}, err
	}
	if err := b.commitIfChanged(ctx, tip, selected.commit, message); err != nil {
		return Result{}, err
	}
	b.addDirtySubmodules(ctx, selected.leftOut)
	return Result{LeftOut: selected.leftOut, Stripped: stripped, Abandoned: abandoned}, nil
}

// commitIfChanged commits content, unless tip has the same content and there is no merge to conclude.
func (b *Branch) commitIfChanged(ctx context.Context, tip string, content changes, message string) error {
	committed, err := b.repo.readCommit(ctx, tip)
	if err != nil {
		return err
	}
	mergeHead, err := b.repo.resolve(ctx, "MERGE_HEAD")
	if err != nil {
		return err
	}
	if mergeHead == "" && maps.Equal(committed, content) {
		return nil
	}
	tree, err := b.repo.writeTree(ctx, content)
	if err != nil {
		return err
	}
	return b.repo.commitTree(ctx, tree, message)
}

// addDirtySubmodules adds the submodules that have uncommitted changes to leftOut.
func (b *Branch) addDirtySubmodules(ctx context.Context, leftOut LeftOut) {
	if !b.options.HasSubmodules {
		return
	}
	submodules, _ := b.repo.listDirtySubmodules(ctx) // The list only informs the user, so a failure is ignored.
	for _, path := range submodules {
		if leftOut[path] == noReason {
			leftOut[path] = InSubmodule
		}
	}
}
