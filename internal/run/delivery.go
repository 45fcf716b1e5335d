package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/github"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/outbound"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// AutoBranch is the value of --branch that has us choose the name.
const AutoBranch = "auto"

const pushTimeout = 10 * time.Minute

// Delivery says what becomes of a run's result, beyond coming home.
type Delivery struct {
	// Branch is where it is committed. Empty is nowhere, or with GitLive, AutoBranch.
	Branch string
	// GitLive pushes it, and opens a pull request against Target.
	GitLive bool
	Target  string
}

// Delivered is what came of a Delivery.
type Delivered struct {
	// Branch is empty if there was nothing to commit.
	Branch, PullRequest string
	// Err is why it is not complete, and its hint says how to finish.
	Err error
}

// pullRequest is where one is to be opened.
type pullRequest struct {
	client     github.Client
	repository github.Repository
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
	task, prefix := r.task(), "sandbox/"
	if namer, ok := r.Provider.(provider.BranchNamer); ok {
		prefix = namer.BranchPrefix()
	}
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
	case !d.GitLive:
		return nil
	case !gitsync.IsBranchName(d.Target):
		return hint.New(fmt.Sprintf("--target-branch: %q is not a name that git takes for a branch", d.Target), remedy)
	case d.Branch == d.Target:
		return hint.New("--git-live would push straight to "+d.Target+", its target", "choose another --branch")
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
	repo, err := committable(work)
	if err != nil {
		return err
	}
	if err := r.reserveCheckout(work); err != nil {
		return err
	}
	wanted, own := r.Delivery.Branch, r.Task != nil || r.Delivery.Branch == AutoBranch
	if r.Task != nil {
		wanted = r.taskBranch()
	} else if own {
		wanted = r.autoName(time.Now())
	}
	b := &branch{name: wanted, own: own}
	b.existed, err = repo.HasBranch(ctx, b.name)
	for n := 2; b.existed && own; n++ {
		b.name = fmt.Sprint(wanted, "-", n)
		b.existed, err = repo.HasBranch(ctx, b.name)
	}
	if err != nil {
		return fmt.Errorf("--branch: %w", err)
	}
	if r.branch, r.plan.Branch = b, b.name; !r.Delivery.GitLive {
		return nil
	}
	origin, err := repo.Origin(ctx)
	if err == nil {
		r.pull.repository, err = r.pull.client.Locate(origin)
	}
	if err != nil {
		return fmt.Errorf("--git-live: %w", err)
	}
	return nil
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

func (r *run) commitMessage(took time.Duration) string {
	subject := strings.ReplaceAll(agent.Headline(r.task(), 100), "\x00", "")
	return fmt.Sprintf("Sandbox execution: %s\n\nSandbox: %s\nExecution time: %.1f minutes\n", subject, r.session.ID, took.Minutes())
}

// commit runs while the sandbox is still there.
func (r *run) commit(ctx context.Context, result *Result, succeeded bool) {
	if r.branch == nil {
		return
	}
	r.Log.Status("committing to " + r.branch.name)
	defer r.Log.Status("")
	if err := r.closeBranch(ctx, r.commitMessage(result.Duration), succeeded); err != nil {
		result.Delivered.Err = hint.With(fmt.Errorf("the work is kept, but could not be committed to %s: %w", r.branch.name, err), "commit it yourself; see `git status`")
	}
	if r.branch.commit != "" {
		result.Delivered.Branch = r.branch.name
	} else if succeeded && result.Delivered.Err == nil {
		r.Log.Warnf("there was nothing to commit, so there is no branch %s", r.branch.name)
	}
}

// publish runs once the work is home, and the sandbox is gone.
func (r *run) publish(ctx context.Context, took time.Duration) (address string, err error) {
	client, name := r.pull.client, r.branch.name
	client.Transport = r.access.Network.Transport()
	create := fmt.Sprintf("`gh pr create --base %s --head %s`", gitsync.ShellWord(r.Delivery.Target), gitsync.ShellWord(name))
	finish := "`git push -u origin " + gitsync.ShellWord(name) + "`, and then " + create
	if r.Task != nil { // each push writes the repository's configuration
		r.Task.Group.pushing.Lock()
		defer r.Task.Group.pushing.Unlock()
	} else if r.result.Pending {
		return "", hint.New("nothing was pushed, because the work has not come home", "finish with `parallel-cc sandbox apply "+r.session.ID.Short()+"`, "+finish)
	}

	r.Log.Status("pushing " + name)
	defer r.Log.Status("")
	push := gitsync.Push{Branch: name, Commit: r.branch.commit}
	push.Site, push.Header = client.PushHeader(r.pull.repository)
	pushing, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	if err := r.work.Repos[0].Push(pushing, push); err != nil {
		return "", hint.With(fmt.Errorf("the work is committed to %s, but was not pushed: %w", name, err), "finish with "+finish)
	}
	r.Log.Status("opening the pull request")
	const maxQuoted = 15_000 // characters; GitHub takes a body of 65,536
	task := []rune(r.task())
	address, err = client.Open(ctx, r.pull.repository, github.PullRequest{
		Title: "Sandbox: " + agent.Headline(r.task(), 100), Head: name, Base: r.Delivery.Target,
		Body: fmt.Sprintf("Made in a parallel-cc sandbox, in %s, for this task:\n\n%s\nSession: `%s`\n\nNobody has reviewed these changes yet.\n",
			took.Round(time.Second), github.Verbatim(string(task[:min(len(task), maxQuoted)])), r.session.ID),
	})
	if err != nil {
		return "", hint.With(fmt.Errorf("%s is pushed, but no pull request was opened: %w", name, err), "finish with "+create)
	}
	return address, nil
}
