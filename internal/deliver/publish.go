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
	createCommand := b.createCommand()
	bothCommands := b.pushCommand() + ", then " + createCommand
	if b.plan.isTask() { // A task's files are always pending, and only its branch is imported.
		b.plan.batch.pushing.Lock()
		defer b.plan.batch.pushing.Unlock()
	} else if applied.Pending {
		return "", hint.New("nothing was pushed, because run "+run.Session.Short()+" has pending changes",
			"run `parallel-cc sandbox apply "+run.Session.Short()+"`, then "+bothCommands)
	}
	if err := b.checkImported(applied); err != nil {
		return "", err
	}
	if err := b.checkNoSecrets(ctx); err != nil {
		return "", err
	}
	defer b.log.Status("")
	if err := b.push(ctx); err != nil {
		err = fmt.Errorf("the changes are committed to %s, but the branch was not pushed: %w", b.name, err)
		return "", hint.With(err, "to finish, run "+bothCommands)
	}
	url, err := b.openPullRequest(ctx, run)
	if err != nil {
		err = fmt.Errorf("%s was pushed, but opening the pull request failed: %w", b.name, err)
		return "", hint.With(err, "to finish, run "+createCommand)
	}
	return url, nil
}

// checkImported fails if the run's commits went to a pending ref instead of the host's branch.
func (b *Branch) checkImported(applied workspace.ApplyResult) error {
	for _, ref := range applied.PendingRefs {
		if ref.Repo == "." && strings.HasSuffix(ref.Ref, "/heads/"+b.name) {
			return hint.New(b.name+" was not pushed, because the run's commits could not be added to it: "+ref.Reason,
				"to get the commits, run `"+ref.Command+"`")
		}
	}
	return nil
}

// checkNoSecrets reads the run's commits with the host's git, because the command could mislead the sandbox's git.
func (b *Branch) checkNoSecrets(ctx context.Context) error {
	files, err := b.work.Repos[0].Objects().AddedFiles(ctx, b.inSandbox.Start(), b.tip, b.published)
	if err != nil {
		err = fmt.Errorf("%s was not pushed, because its commits could not be checked for secrets: %w", b.name, err)
		return hint.With(err, "review the commits with "+b.logCommand()+", then push with "+b.pushCommand())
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
	return hint.New(b.name+" was not pushed, because its new commits contain secret files: "+list,
		"remove the files from the branch's history, or if they are not secret, push with "+b.pushCommand())
}

func (b *Branch) createCommand() string {
	request := b.plan.origin.pullRequest(b.name)
	return fmt.Sprintf("`gh pr create --base %s --head %s`",
		hint.ShellQuote(request.Base.Name), hint.ShellQuote(request.HeadName()))
}

func (b *Branch) logCommand() string {
	return "`git log --patch " + hint.ShellQuote(b.name) + " --not --remotes=origin --`"
}

// pushCommand names both sides of the refspec, so that no git setting can send the push to another branch.
func (b *Branch) pushCommand() string {
	return fmt.Sprintf("`git push -u origin %s:%[1]s`", hint.ShellQuote(b.name))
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
	const body = "parallel-cc opened this pull request after running this task in a sandbox:\n\n%s\n" +
		"Run `%s` took %s. Nobody has reviewed its changes yet.\n"
	b.log.Status("opening the pull request")
	task := []rune(b.plan.run.Task)
	quoted := github.Verbatim(string(task[:min(len(task), maxQuoted)]))
	origin := b.plan.origin
	request := origin.pullRequest(b.name)
	request.Title = "Sandbox: " + terminal.Headline(b.plan.run.Task, maxHeadline)
	request.Body = fmt.Sprintf(body, quoted, run.Session, run.Duration.Round(time.Second))
	return origin.client.WithLog(b.log).Open(ctx, origin.base, request)
}
