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

// listTimeout bounds the time that git may take to list the branches of origin.
const listTimeout = time.Minute

// origin is the GitHub repository in which a pull request is opened.
type origin struct {
	client github.Client

	// lookUp sets the remaining fields.

	// base gets the pull request, and head gets the branch. They differ if origin's push URL names a fork.
	base, head github.Repository
	// baseName and headName are the names that GitHub reports, which change when a repository is renamed or moved.
	baseName, headName string
	branches           gitsync.RemoteBranches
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
			"set it to a token that can push and open pull requests, for example with "+
				"`export "+github.TokenVariable+"=$(gh auth token)`")
	}
	api, err := outbound.ParseEndpoint(cmp.Or(strings.TrimSpace(env.Get(github.APIVariable)), github.PublicAPI))
	if err != nil {
		return origin{}, fmt.Errorf("%s: %w", github.APIVariable, err)
	}
	network, err := outbound.New(env.Get)
	if err != nil {
		return origin{}, err
	}
	return origin{client: github.NewClient(api, token, network.Transport())}, nil
}

// authorization returns the header for git's requests. It is empty unless git reaches GitHub over HTTP.
func (o origin) authorization() gitsync.Authorization {
	return cmp.Or(o.authorizationFor(o.head), o.authorizationFor(o.base))
}

func (o origin) authorizationFor(repository github.Repository) gitsync.Authorization {
	site, header := o.client.PushHeader(repository)
	return gitsync.Authorization{Site: site, Header: header}
}

// lookUp checks the token and the target before the run, so that no work is done for a pull request that cannot be
// opened. An empty target means the repository's default branch.
func (o origin) lookUp(ctx context.Context, repo *gitsync.Repo, target string, log Log) (origin, error) {
	o.client = o.client.WithLog(log)
	if err := o.locate(ctx, repo.Origin()); err != nil {
		return origin{}, err
	}
	defaultBranch, err := o.describe(ctx)
	if err != nil {
		return origin{}, err
	}
	o.branches, err = o.listBranches(ctx, repo.Origin())
	if err != nil {
		return origin{}, err
	}
	o.branches.Defaults = append(o.branches.Defaults, defaultBranch)
	o.target = cmp.Or(target, defaultBranch)
	if !slices.Contains(o.branches.Names, o.target) {
		return origin{}, hint.New("origin has no branch "+o.target+" to open a pull request against",
			"push that branch first, or choose another with --target-branch")
	}
	return o, nil
}

// locate sets base and head from the addresses of the remote. It contacts no server.
func (o *origin) locate(ctx context.Context, remote gitsync.Origin) error {
	url, err := remote.URL(ctx)
	if err != nil {
		return err
	}
	o.base, err = o.client.Locate(url)
	if err != nil {
		return fmt.Errorf("origin's URL %w", err)
	}
	o.head, err = o.locateHead(ctx, remote)
	return err
}

// describe asks GitHub about both repositories. It sets their names, and returns the default branch of the base.
func (o *origin) describe(ctx context.Context) (defaultBranch string, err error) {
	base, err := o.client.Describe(ctx, o.base)
	if err != nil {
		return "", err
	}
	head, err := o.describeHead(ctx, base)
	if err != nil {
		return "", err
	}
	for _, details := range []github.Details{base, head} {
		if details.Archived {
			return "", hint.New("the repository "+details.FullName+" is archived",
				"unarchive it, or use --branch without --git-live")
		}
	}
	pushesWithToken := o.authorizationFor(o.head).Header != ""
	if pushesWithToken && head.DeniesPush() {
		return "", hint.New(github.TokenVariable+" has no permission to push to "+head.FullName,
			"use the token of a user with write access, or push to a fork: `git remote set-url --push origin FORK_URL`")
	}
	o.baseName = base.FullName
	o.headName = head.FullName
	return base.DefaultBranch, nil
}

func (o origin) listBranches(ctx context.Context, remote gitsync.Origin) (gitsync.RemoteBranches, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, fmt.Errorf("no response within %s", listTimeout))
	defer cancel()
	branches, err := remote.ListBranches(ctx, o.authorization())
	if err != nil {
		err = fmt.Errorf("read the branches of origin: %w", err)
		return branches, hint.With(err, "check that `git ls-remote origin` works")
	}
	return branches, nil
}

// pullRequest returns a pull request for a branch that has been pushed. It has no text yet.
func (o origin) pullRequest(branch string) github.PullRequest {
	return github.PullRequest{
		Head: github.Branch{Repository: o.headName, Name: branch},
		Base: github.Branch{Repository: o.baseName, Name: o.target},
	}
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
