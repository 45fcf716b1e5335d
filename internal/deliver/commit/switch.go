package commit

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// switchToBranch checks the branch out, and creates it first if there is no local one.
func (b *Branch) switchToBranch(ctx context.Context) error {
	name := b.options.Name
	if b.previous.ref == b.ref() {
		return nil
	}
	if b.options.Exists {
		return b.checkOut(ctx, name, "--")
	}
	upstream := "refs/remotes/origin/" + name
	upstreamTip, err := b.repo.resolve(ctx, upstream)
	if err != nil {
		return err
	}
	if upstreamTip == "" || b.options.MustBeNew {
		return b.checkOut(ctx, "--no-track", "-b", name)
	}
	b.options.Exists = true // A branch that origin has is kept even if the run adds nothing to it.
	return b.checkOut(ctx, "--track", "-b", name, upstream)
}

// checkOut runs `git checkout`. It refuses to overwrite ignored files, because git has no copy of them. The filters
// stay enabled, so that git does not write the unfiltered form of a file whose filter is missing.
func (b *Branch) checkOut(ctx context.Context, args ...string) error {
	command := slices.Concat([]string{"checkout", "--quiet", "--no-overwrite-ignore"}, args)
	if _, err := b.repo.withConfiguredFilters().run(ctx, command...); err != nil {
		return err
	}
	return b.disableHooksAndFilters(ctx)
}

// returnToBranch switches back to the branch if the command has left it. If the command's HEAD descends from the
// branch, the branch advances to it. Otherwise those commits stay where they are, and their ref or commit is returned.
func (b *Branch) returnToBranch(ctx context.Context) (abandoned string, err error) {
	current, err := b.repo.readHead(ctx)
	if err != nil {
		return "", err
	}
	if current.ref == b.ref() {
		return "", nil
	}
	_, err = b.repo.run(ctx, "merge-base", "--is-ancestor", b.ref(), "HEAD")
	if errors.Is(err, errAnswerIsNo) {
		return cmp.Or(current.ref, current.commit), b.checkOut(ctx, b.options.Name, "--")
	}
	// Git also fails if the branch does not exist, as when it was unborn. Then it is created at HEAD.
	return "", b.checkOut(ctx, "-B", b.options.Name)
}

// deleteIfUnused reports whether the branch is a new one that got no commit. If so, it puts HEAD back where it was and
// deletes the branch. Failures are ignored, because a leftover branch does no harm.
func (b *Branch) deleteIfUnused(ctx context.Context) bool {
	current, err := b.repo.readHead(ctx)
	if err != nil {
		return false
	}
	if b.options.Exists || current != (head{ref: b.ref(), commit: b.start}) {
		return false
	}
	if b.previous.ref == b.ref() { // The user was on this unborn branch already.
		return true
	}
	if err := b.repo.setHead(ctx, b.previous); err != nil {
		return true
	}
	_, _ = b.repo.run(ctx, "update-ref", "-d", b.ref())
	return true
}
