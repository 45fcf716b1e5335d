package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/deliver/commit"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// branch is one that a run's result is committed to.
type branch struct {
	name string
	// own means that it is to be a new one, whose name we chose.
	existed, own bool
	// hostHead is where the host's HEAD was before the sandbox got the checkout.
	hostHead gitsync.Position
	// secretBlobs holds the ids of the content of the user's secrets.
	secretBlobs map[string]bool
	// published holds origin's tips from before the command, which can move the refs that name them.
	published []string
	inside    *commit.Branch
	// tip is its commit at the end, and empty if there is nothing to deliver.
	tip string
}

var errHeadMoved = errors.New("HEAD moved in this checkout during the run, so its files may no longer be the run's")

// enterBranch comes before the command, so that its own commits go there too.
func (r *run) enterBranch(ctx context.Context) (err error) {
	b, repo := r.branch, r.work.Repos[0]
	if b.secretBlobs, err = r.work.SecretBlobs(ctx); err != nil {
		return fmt.Errorf("find the checkout's secrets: %w", err)
	}
	if r.Delivery.GitLive {
		if b.published, err = repo.OriginTips(ctx); err != nil {
			return fmt.Errorf("read origin's branches: %w", err)
		}
	}
	b.inside, err = commit.Enter(ctx, r.box, commit.Options{
		Name: b.name, Exists: b.existed, MustBeNew: b.own, Dir: r.work.Root(), Umask: r.Umask,
		IncludeUncommitted: r.Delivery.IncludeUncommitted, IsSecret: r.work.Withholder(), SecretBlobs: b.secretBlobs,
		Filters: repo.HostFilters(), HostAttributes: repo.FilterAttributes, HasSubmodules: len(r.work.Repos) > 1,
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, commit.ErrNoGit):
		err = hint.New(r.origin()+" has no git", "use one that has, or leave out --branch and --git-live")
	case hint.Of(err) == "":
		err = hint.With(err, "see what `git switch "+gitsync.ShellWord(b.name)+"` says here, or choose another name")
	}
	return fmt.Errorf("switch to %s: %w", b.name, err)
}

// commit runs while the sandbox is still there.
func (r *run) commit(ctx context.Context, result *Result, succeeded bool) {
	b := r.branch
	if b == nil || b.inside == nil {
		return
	}
	r.Log.Status("committing to " + b.name)
	defer r.Log.Status("")
	outcome, err := r.closeBranch(ctx, r.commitMessage(result.Duration), succeeded)
	r.reportLeftOut(outcome)
	b.tip = outcome.Tip
	delivered := &result.Delivered
	if b.tip != "" {
		delivered.Branch, delivered.Target = b.name, r.pull.target
	}
	switch {
	case err != nil && !succeeded:
		r.Log.Alertf("the commits on %s could not be checked for your own files and secrets: %v", b.name, err)
	case err != nil:
		delivered.Err = hint.With(fmt.Errorf("the work is kept, but could not be committed to %s: %w", b.name, err), "commit it yourself; see `git status`")
	default:
		delivered.Err = b.checkComplete(outcome.LeftOut)
	}
	if succeeded && b.tip == "" && delivered.Err == nil {
		r.Log.Warnf("there was nothing to commit, so there is no branch %s", b.name)
	}
}

func (r *run) closeBranch(ctx context.Context, message string, succeeded bool) (commit.Result, error) {
	inside := r.branch.inside
	if !succeeded {
		return inside.Close(ctx)
	}
	verify := func() error { return r.checkHostHead(ctx) }
	if err := verify(); err != nil {
		outcome, closeErr := inside.Close(ctx)
		return outcome, errors.Join(err, closeErr)
	}
	return inside.Commit(ctx, message, verify)
}

// checkHostHead fails if the user has switched, committed or reset on the host
// since the run began, and the sandbox has seen the result.
func (r *run) checkHostHead(ctx context.Context) error {
	b := r.branch
	if r.work.Copy && (!r.shared || r.Task != nil) { // nothing is sent to it again
		return nil
	}
	now, err := r.work.Repos[0].Position(ctx)
	if err != nil || !now.MovedSince(b.hostHead) {
		return err
	}
	if !r.shared {
		return errHeadMoved
	}
	// Each `sandbox exec` takes the sandbox's HEAD to the host, and then the host's into the sandbox.
	isOnBranch := now.Ref == "refs/heads/"+b.name && b.inside.Contains(ctx, now.Commit)
	if r.work.Copy {
		isOnBranch = b.inside.IsCurrent(ctx)
	}
	if !isOnBranch {
		return errHeadMoved
	}
	moved, err := b.inside.MovedFromOutside(ctx)
	if moved {
		return errHeadMoved
	}
	return err
}

func (r *run) commitMessage(took time.Duration) string {
	subject := strings.ReplaceAll(agent.Headline(r.task(), 100), "\x00", "")
	return fmt.Sprintf("Sandbox execution: %s\n\nSandbox: %s\nExecution time: %.1f minutes\n", subject, r.session.ID, took.Minutes())
}

func (r *run) reportLeftOut(outcome commit.Result) {
	if outcome.Abandoned != "" {
		r.Log.Alertf("the command left %s for %s, whose commits are not on it", r.branch.name, strings.TrimPrefix(outcome.Abandoned, "refs/heads/"))
	}
	if len(outcome.Stripped) > 0 {
		r.Log.Alertf("the command's own commits had files that may not go on %s, and are rewritten without them", r.branch.name)
	}
	all := commit.LeftOut{}
	maps.Copy(all, outcome.Stripped)
	maps.Copy(all, outcome.LeftOut)
	for _, reason := range all.Reasons() {
		r.Log.Alertf("not committed, as %s: %s", reason, workspace.Summarize(all.Paths(reason)))
	}
}

// checkComplete fails if the branch lacks changes that the run made to ordinary files.
func (b *branch) checkComplete(leftOut commit.LeftOut) error {
	missing := leftOut.Paths(commit.Filtered, commit.Overlapping)
	if len(missing) == 0 {
		return nil
	}
	remedy := "commit them with your own git; see `git status`"
	if len(leftOut.Paths(commit.Overlapping)) > 0 {
		remedy += ". To have a run commit your changes with its own, use --include-uncommitted"
	}
	return hint.New(fmt.Sprintf("the work is kept, but %s lacks the run's changes to %s", b.name, workspace.Summarize(missing)), remedy)
}
