package commit

import (
	"context"
	"path"
	"strings"
)

// IsCurrent reports whether the sandbox is still on the branch.
func (b *Branch) IsCurrent(ctx context.Context) bool {
	now, err := b.repo.head(ctx)
	return err == nil && now.ref == b.ref()
}

// Contains reports whether a commit is on the branch, as the sandbox has it.
func (b *Branch) Contains(ctx context.Context, commit string) bool {
	_, err := b.repo.run(ctx, "merge-base", "--is-ancestor", commit, b.ref())
	return err == nil
}

// MovedFromOutside reports whether the branch got a commit that no git in the
// sandbox put there. That leaves a gap in its reflog.
func (b *Branch) MovedFromOutside(ctx context.Context) (bool, error) {
	const maxLog = 64 << 20
	tip, err := b.repo.resolve(ctx, b.ref())
	if err != nil {
		return false, err
	}
	log, _ := b.repo.box.Get(ctx, path.Join(b.repo.gitDir, "logs", b.ref()), maxLog) // a branch that has not moved may have none
	reached := b.start
	for line := range strings.Lines(string(log)) {
		from, rest, _ := strings.Cut(line, " ")
		isCreation := strings.Trim(from, "0") == ""
		if from != reached && !isCreation {
			return true, nil
		}
		reached, _, _ = strings.Cut(rest, " ")
	}
	return reached != tip, nil
}
