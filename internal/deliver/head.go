package deliver

import (
	"context"
	"fmt"
	"strings"

	"parallel-cc/internal/deliver/github"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync"
)

// locateHead returns the repository that gets the branch: origin's own repository if a push goes there, and otherwise
// the first repository on the same GitHub that a push goes to. If there is neither, an SSH address with the name of
// origin's repository is taken to be an alias for it.
func (o origin) locateHead(ctx context.Context, remote gitsync.Origin) (github.Repository, error) {
	targets, err := remote.PushTargets(ctx)
	if err != nil {
		return github.Repository{}, err
	}
	var others []github.Repository
	var locateErr error
	for _, target := range targets {
		if target.IsFetchURL {
			return o.base, nil
		}
		repository, err := o.client.Locate(target.URL)
		switch {
		case err == nil && repository.Is(o.base):
			return repository, nil
		case err == nil:
			others = append(others, repository)
		case target.IsRewrittenFetchURL:
			// The user's git reaches origin through another address, such as that of a proxy.
			return o.base.WithoutAddress(), nil
		default:
			locateErr = err
		}
	}
	if len(others) > 0 {
		return others[0], nil
	}
	for _, target := range targets {
		if o.base.MayBeAt(target.URL) {
			return o.base.WithoutAddress(), nil
		}
	}
	return github.Repository{}, fmt.Errorf("origin's push URL %w", locateErr)
}

// describeHead returns the details of the repository that gets the branch, given the details of origin's repository.
// It fails if GitHub could not open a pull request from that repository.
func (o origin) describeHead(ctx context.Context, base github.Details) (github.Details, error) {
	if o.head.Is(o.base) {
		return base, nil
	}
	head, err := o.client.Describe(ctx, o.head)
	if err != nil {
		return github.Details{}, err
	}
	if !strings.EqualFold(head.Network(), base.Network()) {
		return github.Details{}, hint.New(fmt.Sprintf("origin pushes to %s, which is not a fork of %s", o.head, o.base),
			"check the URLs in `git remote -v`, or use --branch without --git-live")
	}
	return head, nil
}
