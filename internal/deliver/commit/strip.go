package commit

import "context"

// stripOwnCommits removes from the command's commits the files that may not go on the branch. For those files, it then
// restores what the user had in the index. The paths are returned even with an error.
func (b *Branch) stripOwnCommits(ctx context.Context) (LeftOut, error) {
	oldTip, err := b.repo.resolve(ctx, b.ref())
	if err != nil {
		return nil, err
	}
	if oldTip == b.start {
		return nil, nil
	}
	rules, err := b.newRules(ctx, nil)
	if err != nil {
		return nil, err
	}
	selector := newSelector(rules)
	_, stripped, err := b.rewriteBranch(ctx, selector)
	if err != nil {
		return stripped, err
	}
	if len(stripped) == 0 || !b.IsCurrent(ctx) {
		return stripped, nil
	}
	content, err := b.repo.readCommit(ctx, oldTip)
	if err != nil {
		return stripped, err
	}
	selected, err := selector.selectFrom(ctx, content)
	if err != nil {
		return stripped, err
	}
	wasStripped := func(path string) bool { return stripped[path] != noReason }
	return stripped, b.repo.resetIndex(ctx, selected.index, wasStripped)
}

// rewriteBranch rewrites the command's commits where it must, and moves the branch to the result. It returns the
// branch's new tip, and the paths that were removed from the commits.
func (b *Branch) rewriteBranch(ctx context.Context, selector *selector) (string, LeftOut, error) {
	oldTip, err := b.repo.resolve(ctx, b.ref())
	if err != nil {
		return "", nil, err
	}
	newTip, stripped, err := rewriteHistory(ctx, selector, oldTip)
	if err != nil {
		return "", nil, err
	}
	if newTip == oldTip {
		return newTip, nil, nil
	}
	if err := b.moveBranch(ctx, oldTip, newTip); err != nil {
		return "", stripped, err
	}
	if len(stripped.Paths(Secret, Filtered)) > 0 {
		b.forgetReplacedCommits(ctx)
	}
	return newTip, stripped, nil
}

// moveBranch moves the branch if it is still at oldTip. An empty newTip deletes the branch.
func (b *Branch) moveBranch(ctx context.Context, oldTip, newTip string) error {
	const reflogMessage = "parallel-cc: keep only the run's own changes"
	if newTip == "" {
		_, err := b.repo.run(ctx, "update-ref", "-d", b.ref(), oldTip)
		return err
	}
	_, err := b.repo.run(ctx, "update-ref", "-m", reflogMessage, b.ref(), newTip, oldTip)
	return err
}

// forgetReplacedCommits makes the commits that were rewritten unreachable, so that a secret in them is not imported
// into the host's objects, where later sandboxes could read it. Failures are ignored, because nothing pushes them.
func (b *Branch) forgetReplacedCommits(ctx context.Context) {
	_, _ = b.repo.run(ctx, "reflog", "expire", "--expire=never", "--expire-unreachable=now", "HEAD")
	_, _ = b.repo.run(ctx, "update-ref", "-d", "ORIG_HEAD")
}
