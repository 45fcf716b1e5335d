package deliver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/deliver/github"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/workspace/gitsync"
)

// lookUpTimeout bounds the requests to origin before a run.
const lookUpTimeout = time.Minute

// origin is the GitHub repository in which a pull request is opened.
type origin struct {
	client github.Client

	// lookUp sets the remaining fields.

	repository github.Repository
	branches   gitsync.RemoteBranches
	// target is the base of the pull request.
	target string
}

func newOrigin(env hostenv.Env) (origin, error) {
	token, err := broker.CleanSecret(github.TokenVariable, env.Get(github.TokenVariable))
	if err != nil {
		return origin{}, err
	}
	if token == "" {
		return origin{}, hint.New("--git-live needs "+github.TokenVariable,
			"set it to a token that can push and open pull requests: `export "+github.TokenVariable+"=$(gh auth token)`")
	}
	api, err := outbound.ParseEndpoint(cmp.Or(strings.TrimSpace(env.Get(github.APIVariable)), github.PublicAPI))
	if err != nil {
		return origin{}, fmt.Errorf("%s: %w", github.APIVariable, err)
	}
	network, err := outbound.New(env.Get)
	if err != nil {
		return origin{}, err
	}
	return origin{client: github.Client{Token: token, API: api, Transport: network.Transport()}}, nil
}

func (o origin) authorization() gitsync.Authorization {
	site, header := o.client.PushHeader(o.repository)
	return gitsync.Authorization{Site: site, Header: header}
}

// lookUp checks the token and the target before the run, so that no work is done for a pull request that cannot be
// opened. An empty target means the repository's default branch.
func (o origin) lookUp(ctx context.Context, repo *gitsync.Repo, target string) (origin, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lookUpTimeout, fmt.Errorf("no response within %s", lookUpTimeout))
	defer cancel()
	url, err := repo.Origin().URL(ctx)
	if err != nil {
		return origin{}, err
	}
	o.repository, err = o.client.Locate(url)
	if err != nil {
		return origin{}, err
	}
	details, err := o.client.Describe(ctx, o.repository)
	if err != nil {
		return origin{}, err
	}
	if details.Archived {
		return origin{}, hint.New("origin ("+url+") is archived",
			"unarchive it, or use --branch without --git-live")
	}
	o.branches, err = repo.Origin().ListBranches(ctx, o.authorization())
	if err != nil {
		err = fmt.Errorf("read the branches of origin: %w", err)
		return origin{}, hint.With(err, "check that `git ls-remote origin` works")
	}
	pushesWithToken := o.authorization().Header != "" && !o.branches.PushesElsewhere
	if pushesWithToken && details.DeniesPush() {
		return origin{}, hint.New(github.TokenVariable+" has no permission to push to "+url,
			"use the token of a user with write access, or use --branch without --git-live")
	}
	o.branches.Defaults = append(o.branches.Defaults, details.DefaultBranch)
	o.target = cmp.Or(target, details.DefaultBranch)
	if !slices.Contains(o.branches.Names, o.target) {
		return origin{}, hint.New("origin has no branch "+o.target+" to open a pull request against",
			"push that branch first, or choose another with --target-branch")
	}
	return o, nil
}

// checkPushable refuses a branch whose push would move the target or a default branch.
func (o origin) checkPushable(name string) error {
	resolve := func(branch string) string { return cmp.Or(o.branches.Aliases[branch], branch) }
	if couldMean(resolve(name), resolve(o.target)) {
		return directPushError(o.target, "the target of the pull request")
	}
	for _, branch := range o.branches.Defaults {
		if couldMean(resolve(name), resolve(branch)) {
			return directPushError(branch, "the remote's default branch")
		}
	}
	return nil
}

func directPushError(branch, role string) error {
	return hint.New("--git-live cannot push directly to "+branch+", "+role, "choose another --branch")
}

// couldMean reports whether a user, git or a file system could take name to mean branch.
func couldMean(name, branch string) bool {
	prefixes := []string{"", "heads/", "refs/heads/", "origin/", "remotes/origin/", "refs/remotes/origin/"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.EqualFold(name, prefix+branch) })
}
