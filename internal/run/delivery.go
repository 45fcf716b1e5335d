package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/deliver/github"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// AutoBranch is the value of --branch that has us choose the name.
const AutoBranch = "auto"

// Delivery says what becomes of a run's result, beyond coming home.
type Delivery struct {
	// Branch is where it is committed. Empty is nowhere, or with GitLive, AutoBranch.
	Branch string
	// IncludeUncommitted commits the user's own changes too, except secrets.
	IncludeUncommitted bool
	// GitLive pushes it, and opens a pull request against Target, or else the remote's default branch.
	GitLive bool
	Target  string
}

// Delivered is what came of a Delivery.
type Delivered struct {
	// Branch is empty if there was nothing to commit.
	Branch, PullRequest string
	// Target is the base of the pull request.
	Target string
	// Err is why it is not complete, and its hint says how to finish.
	Err error
}

// task names the work. Of a command that is only the program, since its arguments may be secret.
func (r *run) task() string {
	if r.Task != nil { // which the report shows anyway
		return r.Task.Text
	}
	if r.Prompt == "" && len(r.Args) > 0 {
		return path.Base(r.Args[0])
	}
	return cmp.Or(r.Prompt, "shell")
}

// autoName is that of the TypeScript parallel-cc, with the back end's prefix.
func (r *run) autoName(now time.Time) string {
	const maxSlug = 50
	task, prefix := r.task(), cmp.Or(r.Provider.Capabilities().BranchPrefix, "sandbox/")
	slug := strings.Join(strings.FieldsFunc(strings.ToLower(task), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "-")
	return prefix + cmp.Or(strings.TrimSuffix(slug[:min(len(slug), maxSlug)], "-"), "task") + now.UTC().Format("-2006-01-02-15-04")
}

// planDelivery makes the checks that need no repository.
func (r *run) planDelivery() (err error) {
	d := &r.Delivery
	if d.GitLive {
		d.Branch = cmp.Or(d.Branch, AutoBranch)
	}
	const remedy = "use letters, digits and /_.-, as in fix/login"
	switch {
	case d.Branch != "" && !gitsync.IsBranchName(d.Branch):
		return hint.New(fmt.Sprintf("--branch: %q is not a name that git takes for a branch", d.Branch), remedy+", or auto")
	case d.Branch == "" && d.IncludeUncommitted:
		return hint.New("--include-uncommitted is for a run that commits its result", "add --branch or --git-live, or leave it out")
	case !d.GitLive:
		return nil
	case d.Target != "" && !gitsync.IsBranchName(d.Target):
		return hint.New(fmt.Sprintf("--target-branch: %q is not a name that git takes for a branch", d.Target), remedy)
	case d.Branch == d.Target:
		return errStraightPush(d.Target, "its target")
	case d.Branch == "main" && d.Target == "": // a main line, even where the default branch is another
		return errStraightPush(d.Branch, "with no other --target-branch")
	case r.NoApply:
		return hint.New("--git-live would push work that --no-apply holds back", "leave one out")
	}
	client := &r.pull.client
	if client.Token, err = broker.CleanSecret(github.TokenVariable, os.Getenv(github.TokenVariable)); err != nil {
		return err
	}
	if client.Token == "" {
		return hint.New("--git-live needs "+github.TokenVariable, "set it to a token that may push and open pull requests, such as that of `gh auth token`")
	}
	if client.API, err = outbound.ParseEndpoint(cmp.Or(strings.TrimSpace(os.Getenv(github.APIVariable)), github.PublicAPI)); err != nil {
		return fmt.Errorf("%s: %w", github.APIVariable, err)
	}
	return nil
}

// planBranch makes the rest, before there is a sandbox.
func (r *run) planBranch(ctx context.Context, work *workspace.Workspace) (err error) {
	if r.Delivery.Branch == "" {
		return nil
	}
	repo, err := r.checkDelivery(ctx, work)
	if err != nil {
		return err
	}
	if err := r.reserveCheckout(work); err != nil {
		return err
	}
	b, err := r.chooseBranch(ctx, repo)
	if err != nil {
		return fmt.Errorf("--branch: %w", err)
	}
	if r.Delivery.GitLive {
		if err := r.pull.checkHead(b.name); err != nil {
			return err
		}
	}
	if r.Task == nil { // which works on a snapshot
		if b.hostHead, err = repo.Position(ctx); err != nil {
			return fmt.Errorf("--branch: %w", err)
		}
	}
	r.branch, r.plan.Branch = b, b.name
	return nil
}

// chooseBranch adds a number to a name of our own that is taken, here or on origin.
func (r *run) chooseBranch(ctx context.Context, repo *gitsync.Repo) (*branch, error) {
	wanted, own := r.Delivery.Branch, r.Task != nil || r.Delivery.Branch == AutoBranch
	if r.Task != nil {
		wanted = r.taskBranch()
	} else if own {
		wanted = r.autoName(time.Now())
	}
	name := wanted
	for n := 2; ; n++ {
		exists, err := repo.HasBranch(ctx, name)
		isTaken := exists || slices.Contains(r.pull.remote.Names, name)
		if !own || !isTaken {
			return &branch{name: name, existed: exists, own: own}, err
		}
		name = fmt.Sprint(wanted, "-", n)
	}
}

// checkDelivery returns the repository that the branch goes to, once its remote is known to be fine.
func (r *run) checkDelivery(ctx context.Context, work *workspace.Workspace) (*gitsync.Repo, error) {
	repo, err := committable(work)
	if err != nil {
		return nil, err
	}
	return repo, r.findTarget(ctx, repo)
}

// reserveCheckout keeps two runs from each committing, and pushing, the other's files.
func (r *run) reserveCheckout(work *workspace.Workspace) (err error) {
	if r.releaseCheckout(); work.Copy || r.DryRun {
		return nil
	}
	if r.unreserve, err = fsutil.TryLock(r.Store.LockFile("branch of " + work.Checkout)); errors.Is(err, fsutil.ErrLocked) {
		return hint.New("another run is going to commit this checkout's files to a branch", "wait for it, run in another worktree, or use --workspace copy")
	}
	return err
}

func (r *run) releaseCheckout() {
	if r.unreserve != nil {
		r.unreserve()
		r.unreserve = nil
	}
}

func committable(work *workspace.Workspace) (*gitsync.Repo, error) {
	switch {
	case len(work.Repos) == 0:
		return nil, hint.New("--branch and --git-live need a git repository, and "+work.Checkout+" is not one that can be used", "run `git init` there, or see what `git status` says")
	case work.Repos[0].ReadOnly != "":
		return nil, hint.New("nothing can be committed to a branch: "+work.Repos[0].ReadOnly, "change that, or leave out --branch and --git-live")
	}
	return work.Repos[0], nil
}
