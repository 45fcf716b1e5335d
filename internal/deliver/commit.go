package deliver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"parallel-cc/internal/deliver/commit"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
)

// maxHeadline is the number of the task's characters that go into a commit's subject or a pull request's title.
const maxHeadline = 100

var errHeadMoved = errors.New(
	"HEAD moved in the checkout during the run, so the changed files may include changes that the run did not make")

// Result says how far a delivery got.
type Result struct {
	// Branch is empty if there was nothing to commit.
	Branch string
	// Target is the base of the pull request, and PullRequest is its URL.
	Target, PullRequest string
	// Err is the reason that the delivery is incomplete. Its hint says how to finish.
	Err error
}

// Run describes a run whose command has ended.
type Run struct {
	Session  provider.ID
	Duration time.Duration
	// Shared means that `sandbox exec` may have synced the sandbox with the host during the run.
	Shared bool
}

// Commit commits the changes of a command that succeeded. The sandbox must still be running.
func (b *Branch) Commit(ctx context.Context, run Run) Result {
	b.log.Status("committing to " + b.name)
	defer b.log.Status("")
	outcome, err := b.commitIfHeadStayed(ctx, run)
	result := b.resultOf(outcome)
	if err != nil {
		err = fmt.Errorf("the run's changes are kept, but could not be committed to %s: %w", b.name, err)
		result.Err = hint.With(err, "review them with `git status`, and commit them yourself")
	}
	if b.tip == "" && result.Err == nil {
		b.log.Warnf("there was nothing to commit, so the branch %s was not created", b.name)
	}
	return result
}

// Abandon replaces Commit after a command that failed. It commits nothing, but still removes the user's own files and
// secrets from any commits that the command made.
func (b *Branch) Abandon(ctx context.Context) Result {
	b.log.Status("committing to " + b.name)
	defer b.log.Status("")
	outcome, err := b.inSandbox.Close(ctx)
	result := b.resultOf(outcome)
	if err != nil {
		b.log.Alertf("the commits on %s could not be checked for secrets or your uncommitted changes: %v", b.name, err)
		result.Err = nil // What was left out is not known.
	}
	return result
}

func (b *Branch) commitIfHeadStayed(ctx context.Context, run Run) (commit.Result, error) {
	verify := func() error { return b.checkHostHead(ctx, run.Shared) }
	if err := verify(); err != nil {
		outcome, closeErr := b.inSandbox.Close(ctx)
		return outcome, errors.Join(err, closeErr)
	}
	subject := strings.ReplaceAll(terminal.Headline(b.plan.run.Task, maxHeadline), "\x00", "")
	message := fmt.Sprintf("Sandbox execution: %s\n\nSandbox: %s\nExecution time: %.1f minutes\n",
		subject, run.Session, run.Duration.Minutes())
	return b.inSandbox.Commit(ctx, message, verify)
}

// checkHostHead fails if the user has switched, committed or reset on the host since the run began, and the sandbox
// has seen the resulting files.
func (b *Branch) checkHostHead(ctx context.Context, shared bool) error {
	if b.work.Copy && (!shared || b.plan.isTask()) {
		return nil // Such a copy never gets the host's later changes.
	}
	head, err := b.work.Repos[0].Position(ctx)
	if err != nil || !head.MovedSince(b.hostHead) {
		return err
	}
	if !shared {
		return errHeadMoved
	}
	// Each `sandbox exec` moves the host's HEAD to the sandbox's, and then the sandbox's to the host's. So the host's
	// HEAD may have moved, as long as it only followed the sandbox.
	var followed bool
	if b.work.Copy {
		followed = b.inSandbox.IsCurrent(ctx)
	} else {
		followed = head.Ref == "refs/heads/"+b.name && b.inSandbox.Contains(ctx, head.Commit)
	}
	if !followed {
		return errHeadMoved
	}
	moved, err := b.inSandbox.MovedFromOutside(ctx)
	if moved {
		return errHeadMoved
	}
	return err
}

// resultOf records the branch's tip, and tells the user what is not on the branch.
func (b *Branch) resultOf(outcome commit.Result) Result {
	b.reportLeftOut(outcome)
	b.tip = outcome.Tip
	result := Result{Err: b.checkComplete(outcome.LeftOut)}
	if b.tip != "" {
		result.Branch = b.name
		result.Target = b.plan.origin.target
	}
	return result
}

func (b *Branch) reportLeftOut(outcome commit.Result) {
	if outcome.Abandoned != "" {
		b.log.Alertf("the command switched from %[1]s to %[2]s; any commits that it made there are not on %[1]s",
			b.name, strings.TrimPrefix(outcome.Abandoned, "refs/heads/"))
	}
	if len(outcome.Stripped) > 0 {
		b.log.Alertf("the command's commits on %s were rewritten to leave out the files listed below", b.name)
	}
	all := commit.LeftOut{}
	maps.Copy(all, outcome.Stripped)
	maps.Copy(all, outcome.LeftOut)
	for _, reason := range all.Reasons() {
		b.log.Alertf("not committed (%s): %s", reason, workspace.Summarize(all.Paths(reason)))
	}
}

// checkComplete fails if the branch lacks changes that the run made to ordinary files.
func (b *Branch) checkComplete(leftOut commit.LeftOut) error {
	missing := leftOut.Paths(commit.Filtered, commit.Overlapping)
	if len(missing) == 0 {
		return nil
	}
	remedy := "review them with `git status`, and commit them yourself"
	if len(leftOut.Paths(commit.Overlapping)) > 0 {
		remedy += "; next time, add --include-uncommitted to commit your changes together with the run's"
	}
	list := workspace.Summarize(missing)
	return hint.New(fmt.Sprintf("the run's changes to %s are kept, but are not committed to %s", list, b.name), remedy)
}
