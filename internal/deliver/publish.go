package deliver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/deliver/github"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

const pushTimeout = 10 * time.Minute

// Publish pushes the branch from the host, opens its pull request, and returns the URL. It returns "" if the run added
// no commit. applied says what became of the sandbox's changes.
func (b *Branch) Publish(ctx context.Context, run Run, applied workspace.ApplyResult) (string, error) {
	if b.tip == b.inSandbox.Start() {
		b.log.Warnf("the run added no commit to %s, so nothing was pushed", b.name)
		return "", nil
	}
	name := gitsync.ShellQuote(b.name)
	createCommand := fmt.Sprintf("`gh pr create --base %s --head %s`", gitsync.ShellQuote(b.plan.origin.target), name)
	// The refspec names both sides, so that no git setting can send the push to another branch.
	bothCommands := fmt.Sprintf("`git push -u origin %s:%[1]s`, and then %s", name, createCommand)
	if b.plan.isTask() { // A task's files are always pending, and only its branch is imported.
		b.plan.batch.pushing.Lock()
		defer b.plan.batch.pushing.Unlock()
	} else if applied.Pending {
		return "", hint.New("nothing was pushed, because the work is still pending",
			"finish with `parallel-cc sandbox apply "+run.Session.Short()+"`, "+bothCommands)
	}
	if err := b.checkImported(applied); err != nil {
		return "", err
	}
	if err := b.checkNoSecrets(ctx); err != nil {
		return "", err
	}
	defer b.log.Status("")
	if err := b.push(ctx); err != nil {
		err = fmt.Errorf("the work is committed to %s, but was not pushed: %w", b.name, err)
		return "", hint.With(err, "finish with "+bothCommands)
	}
	url, err := b.openPullRequest(ctx, run)
	if err != nil {
		err = fmt.Errorf("%s is pushed, but no pull request was opened: %w", b.name, err)
		return "", hint.With(err, "finish with "+createCommand)
	}
	return url, nil
}

// checkImported fails if the run's commits went to a pending ref instead of the host's branch.
func (b *Branch) checkImported(applied workspace.ApplyResult) error {
	for _, ref := range applied.PendingRefs {
		if ref.Repo == "." && strings.HasSuffix(ref.Ref, "/heads/"+b.name) {
			return hint.New(b.name+" was not pushed, because it lacks the run's commits: "+ref.Reason,
				"take them with: "+ref.Command)
		}
	}
	return nil
}

// checkNoSecrets reads the run's commits with the host's git, because the command could mislead the sandbox's git.
func (b *Branch) checkNoSecrets(ctx context.Context) error {
	files, err := b.work.Repos[0].Objects().AddedFiles(ctx, b.inSandbox.Start(), b.tip, b.published)
	if err != nil {
		err = fmt.Errorf("%s was not pushed, because its commits could not be checked for secrets: %w", b.name, err)
		return hint.With(err, "read them, and push it yourself")
	}
	filter := workspace.NewSecretFilter(b.work)
	var secrets []string
	for _, file := range files {
		if b.secretBlobs[file.ID] || (file.IsNew && filter.Match(file.Path)) {
			secrets = append(secrets, file.Path)
		}
	}
	if len(secrets) == 0 {
		return nil
	}
	slices.Sort(secrets)
	list := workspace.Summarize(slices.Compact(secrets))
	return hint.New(fmt.Sprintf("%s was not pushed, because its new commits have secrets: %s", b.name, list),
		"take them out of its history, or if they are none, push it yourself")
}

func (b *Branch) push(ctx context.Context) error {
	b.log.Status("pushing " + b.name)
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	push := gitsync.Push{Branch: b.name, Commit: b.tip, Authorization: b.plan.origin.authorization()}
	return b.work.Repos[0].Origin().Push(ctx, push)
}

func (b *Branch) openPullRequest(ctx context.Context, run Run) (string, error) {
	// maxQuoted is in characters, each of which may take four of the 65,536 bytes that GitHub allows in a body.
	const maxQuoted = 15_000
	const body = "Made in a parallel-cc sandbox, in %s, for this task:\n\n%s\nSession: `%s`\n\n" +
		"Nobody has reviewed these changes yet.\n"
	b.log.Status("opening the pull request")
	task := []rune(b.plan.run.Task)
	quoted := github.Verbatim(string(task[:min(len(task), maxQuoted)]))
	origin := b.plan.origin
	return origin.client.Open(ctx, origin.repository, github.PullRequest{
		Title: "Sandbox: " + terminal.Headline(b.plan.run.Task, maxHeadline),
		Head:  b.name,
		Base:  origin.target,
		Body:  fmt.Sprintf(body, run.Duration.Round(time.Second), quoted, run.Session),
	})
}
