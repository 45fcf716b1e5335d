package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/deliver/github"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync"
)

// lookUpTimeout bounds the questions to origin before a run.
const lookUpTimeout = time.Minute

// pullRequest is where one is to be opened.
type pullRequest struct {
	client     github.Client
	repository github.Repository
	// target is its base, and is empty until the remote has been asked.
	target string
	remote gitsync.RemoteBranches
}

func (p pullRequest) authorization() gitsync.Authorization {
	site, header := p.client.PushHeader(p.repository)
	return gitsync.Authorization{Site: site, Header: header}
}

// findTarget checks the token and the target of --git-live, so that no work is
// done for a pull request that cannot be opened. A batch does it once for all its tasks.
func (r *run) findTarget(ctx context.Context, repo *gitsync.Repo) error {
	switch {
	case !r.Delivery.GitLive || r.pull.target != "":
		return nil
	case r.Task != nil:
		r.pull = r.Task.Group.run.pull
		return nil
	}
	r.Log.Status("checking origin")
	defer r.Log.Status("")
	r.pull.client.Transport = r.access.Network.Transport()
	if err := r.pull.lookUp(ctx, repo, r.Delivery.Target); err != nil {
		return fmt.Errorf("--git-live: %w", err)
	}
	return nil
}

// lookUp takes an empty target for the repository's default branch.
func (p *pullRequest) lookUp(ctx context.Context, repo *gitsync.Repo, target string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, lookUpTimeout, fmt.Errorf("no answer within %s", lookUpTimeout))
	defer cancel()
	origin, err := repo.Origin(ctx)
	if err != nil {
		return err
	}
	if p.repository, err = p.client.Locate(origin); err != nil {
		return err
	}
	details, err := p.client.Describe(ctx, p.repository)
	if err != nil {
		return err
	}
	if details.Archived {
		return hint.New("origin, "+origin+", is archived", "unarchive it, or use --branch alone")
	}
	if p.remote, err = repo.ReadOrigin(ctx, p.authorization()); err != nil {
		return hint.With(fmt.Errorf("read the branches of origin: %w", err), "see what `git ls-remote origin` says")
	}
	if details.DeniesPush() && p.authorization().Header != "" && !p.remote.PushesElsewhere {
		return hint.New(github.TokenVariable+" may not push to "+origin, "use the token of a user with write access, or --branch alone")
	}
	p.remote.Defaults = append(p.remote.Defaults, details.DefaultBranch)
	target = cmp.Or(target, details.DefaultBranch)
	if !slices.Contains(p.remote.Names, target) {
		return hint.New("origin has no branch "+target+" to open a pull request against", "push it first, or name another with --target-branch")
	}
	p.target = target
	return nil
}

// checkHead refuses a branch whose push would move the target or a default branch.
func (p pullRequest) checkHead(name string) error {
	actual := func(branch string) string { return cmp.Or(p.remote.Aliases[branch], branch) }
	if isSameBranch(actual(name), actual(p.target)) {
		return errStraightPush(p.target, "its target")
	}
	for _, branch := range p.remote.Defaults {
		if isSameBranch(actual(name), actual(branch)) {
			return errStraightPush(branch, "the remote's default branch")
		}
	}
	return nil
}

func errStraightPush(branch, role string) error {
	return hint.New("--git-live would push straight to "+branch+", "+role, "choose another --branch")
}

// isSameBranch reports whether a user, git or a file system could take a name for a branch.
func isSameBranch(name, branch string) bool {
	return slices.ContainsFunc([]string{"", "heads/", "refs/heads/", "origin/", "remotes/origin/", "refs/remotes/origin/"}, func(prefix string) bool {
		return strings.EqualFold(name, prefix+branch)
	})
}
