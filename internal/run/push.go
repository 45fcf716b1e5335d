package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/deliver/github"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

const pushTimeout = 10 * time.Minute

// publish runs once the work is on the host, and the sandbox is gone.
func (r *run) publish(ctx context.Context, took time.Duration) (address string, err error) {
	name := r.branch.name
	if r.branch.tip == r.branch.inside.Start() {
		r.Log.Warnf("the run added no commit to %s, so nothing was pushed", name)
		return "", nil
	}
	create := fmt.Sprintf("`gh pr create --base %s --head %s`", gitsync.ShellWord(r.pull.target), gitsync.ShellWord(name))
	// With both sides named, no setting can send it to another branch.
	finish := fmt.Sprintf("`git push -u origin %s:%[1]s`, and then %s", gitsync.ShellWord(name), create)
	if r.Task != nil { // each push writes the repository's configuration
		r.Task.Group.pushing.Lock()
		defer r.Task.Group.pushing.Unlock()
	} else if r.result.Pending {
		return "", hint.New("nothing was pushed, because the work is still pending", "finish with `parallel-cc sandbox apply "+r.session.ID.Short()+"`, "+finish)
	}
	if err := r.checkPublishable(ctx); err != nil {
		return "", err
	}
	defer r.Log.Status("")
	if err := r.push(ctx); err != nil {
		return "", hint.With(fmt.Errorf("the work is committed to %s, but was not pushed: %w", name, err), "finish with "+finish)
	}
	if address, err = r.openPullRequest(ctx, took); err != nil {
		return "", hint.With(fmt.Errorf("%s is pushed, but no pull request was opened: %w", name, err), "finish with "+create)
	}
	return address, nil
}

// checkPublishable reads the run's commits on the host, since the sandbox's git can be misled.
func (r *run) checkPublishable(ctx context.Context) error {
	b := r.branch
	for _, parked := range r.result.Parked {
		if parked.Repo == "." && strings.HasSuffix(parked.Ref, "/heads/"+b.name) {
			return hint.New(b.name+" was not pushed, because it lacks the run's commits: "+parked.Reason, "take them with: "+parked.Command)
		}
	}
	files, err := r.work.Repos[0].AddedFiles(ctx, b.inside.Start(), b.tip, b.published)
	if err != nil {
		return hint.With(fmt.Errorf("%s was not pushed, because its commits could not be checked for secrets: %w", b.name, err), "read them, and push it yourself")
	}
	isSecret := r.work.Withholder()
	var secrets []string
	for _, file := range files {
		if b.secretBlobs[file.ID] || (file.IsNew && isSecret(file.Path)) {
			secrets = append(secrets, file.Path)
		}
	}
	if len(secrets) == 0 {
		return nil
	}
	slices.Sort(secrets)
	return hint.New(fmt.Sprintf("%s was not pushed, because its new commits have secrets: %s", b.name, workspace.Summarize(slices.Compact(secrets))),
		"take them out of its history, or if they are none, push it yourself")
}

func (r *run) push(ctx context.Context) error {
	r.Log.Status("pushing " + r.branch.name)
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	return r.work.Repos[0].Push(ctx, gitsync.Push{Branch: r.branch.name, Commit: r.branch.tip, Authorization: r.pull.authorization()})
}

func (r *run) openPullRequest(ctx context.Context, took time.Duration) (string, error) {
	const maxQuoted = 15_000 // characters; GitHub takes a body of 65,536
	r.Log.Status("opening the pull request")
	task := []rune(r.task())
	return r.pull.client.Open(ctx, r.pull.repository, github.PullRequest{
		Title: "Sandbox: " + agent.Headline(r.task(), 100), Head: r.branch.name, Base: r.pull.target,
		Body: fmt.Sprintf("Made in a parallel-cc sandbox, in %s, for this task:\n\n%s\nSession: `%s`\n\nNobody has reviewed these changes yet.\n",
			took.Round(time.Second), github.Verbatim(string(task[:min(len(task), maxQuoted)])), r.session.ID),
	})
}
