package gitsync

import (
	"context"
	"strings"
)

// FilterAttributes returns what `git check-attr -z filter` says of some paths,
// first by the attributes in the host's index, and then by those on disk. It runs no filter.
func (r *Repo) FilterAttributes(ctx context.Context, paths []string) (string, error) {
	var answers strings.Builder
	for _, source := range []string{"--cached", "--no-cached"} {
		err := r.host().In(r.Top()).Stream(ctx, strings.NewReader(JoinNUL(paths)), &answers, "check-attr", "-z", "--stdin", source, "filter")
		if err != nil {
			return "", err
		}
	}
	return answers.String(), nil
}
