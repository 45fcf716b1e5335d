package commit

import (
	"context"
	"path"
	"strings"
)

// head says where HEAD points. On an unborn branch the commit is "", and on a detached HEAD the ref is "".
type head struct{ ref, commit string }

func (g git) readHead(ctx context.Context) (head, error) {
	commit, err := g.resolve(ctx, "HEAD")
	if err != nil {
		return head{}, err
	}
	ref, err := g.query(ctx, "symbolic-ref", "--quiet", "HEAD")
	return head{ref: ref, commit: commit}, err
}

// setHead moves HEAD without changing the index or any file.
func (g git) setHead(ctx context.Context, to head) error {
	if to.ref == "" {
		_, err := g.run(ctx, "update-ref", "--no-deref", "HEAD", to.commit)
		return err
	}
	_, err := g.run(ctx, "symbolic-ref", "HEAD", to.ref)
	return err
}

// IsCurrent reports whether the sandbox is still on the branch.
func (b *Branch) IsCurrent(ctx context.Context) bool {
	current, err := b.repo.readHead(ctx)
	if err != nil {
		return false
	}
	return current.ref == b.ref()
}

// Contains reports whether a commit is reachable from the branch in the sandbox.
func (b *Branch) Contains(ctx context.Context, commit string) bool {
	_, err := b.repo.run(ctx, "merge-base", "--is-ancestor", commit, b.ref())
	return err == nil
}

// MovedFromOutside reports whether something other than the sandbox's git has moved the branch. Such a move leaves a
// gap in the branch's reflog.
func (b *Branch) MovedFromOutside(ctx context.Context) (bool, error) {
	const maxReflog = 64 << 20
	tip, err := b.repo.resolve(ctx, b.ref())
	if err != nil {
		return false, err
	}
	// The error is ignored because a branch that has not moved may have no reflog.
	reflog, _ := b.repo.sandbox.Get(ctx, path.Join(b.repo.gitDir, "logs", b.ref()), maxReflog)
	return !reflogConnects(string(reflog), b.start, tip), nil
}

// reflogConnects reports whether the entries of a reflog lead from start to tip without a gap.
func reflogConnects(reflog, start, tip string) bool {
	reached := start
	for line := range strings.Lines(reflog) {
		from, rest, _ := strings.Cut(line, " ")
		isCreation := isZeroID(from)
		if from != reached && !isCreation {
			return false
		}
		reached, _, _ = strings.Cut(rest, " ")
	}
	return reached == tip
}
