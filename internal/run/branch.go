package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// branch is one that a run's result is committed to. All of that is done by
// the git inside, and comes home like any other work: on the host, staging
// files would run filters, and hidden ones could be read.
type branch struct {
	name string
	// own means that it is to be a new one, whose name we chose.
	existed, own bool
	// from is where HEAD was, as a ref or a commit, and base is the commit that name starts at.
	from, base string
	// commit is its tip at the end, and empty if there is nothing to deliver.
	commit string
	// ignored holds what git ignored at the start, which a changed .gitignore must not publish.
	ignored map[string]bool
}

// errSaidNo is for git's exit code 1, which several commands use as an answer.
var errSaidNo = errors.New("no")

// git runs the sandbox's git, without hooks, and returns its trimmed output.
func (r *run) git(ctx context.Context, input string, args ...string) (string, error) {
	const maxOutput, maxComplaint, patience = 256 << 20, 1 << 20, 10 * time.Minute
	var stdout, stderr strings.Builder
	exit, err := r.box.Execute(ctx, sandbox.Command{
		Args: slices.Concat([]string{"git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor="}, args),
		Dir:  r.work.Root(), Umask: r.Umask, Timeout: patience, Stdin: strings.NewReader(input),
		Stdout: sandbox.LimitWriter(&stdout, maxOutput), Stderr: sandbox.LimitWriter(&stderr, maxComplaint),
	})
	if failure, ok := errors.AsType[*tunnel.Failure](err); ok && failure.Reason == tunnel.NotFound {
		return "", hint.New(r.origin()+" has no git", "use one that has, or leave out --branch and --git-live")
	}
	switch {
	case err != nil:
		return "", err
	case exit.Code == 1 && stderr.Len() == 0:
		return "", errSaidNo
	case exit.Code != 0:
		return "", fmt.Errorf("git %s: %.1000s", args[0], strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

// head returns HEAD's commit, and its ref or else that commit. An unborn branch has no commit.
func (r *run) head(ctx context.Context) (commit, place string, err error) {
	if commit, err = r.git(ctx, "", "rev-parse", "--quiet", "--verify", "HEAD"); err != nil && !errors.Is(err, errSaidNo) {
		return "", "", err
	}
	if place, err = r.git(ctx, "", "symbolic-ref", "--quiet", "HEAD"); errors.Is(err, errSaidNo) {
		return commit, commit, nil
	}
	return commit, place, err
}

// enterBranch comes before the command, so that its own commits go there too.
func (r *run) enterBranch(ctx context.Context) (err error) {
	b := r.branch
	if _, b.from, err = r.head(ctx); err == nil {
		b.ignored, err = r.ignoredPaths(ctx)
	}
	if err == nil && b.from != "refs/heads/"+b.name {
		args, upstream := []string{"--no-track", "-b", b.name}, "refs/remotes/origin/"+b.name
		if b.existed {
			args = []string{b.name, "--"}
		} else if _, missing := r.git(ctx, "", "rev-parse", "--quiet", "--verify", upstream); missing == nil && !b.own {
			args, b.existed = []string{"--track", "-b", b.name, upstream}, true
		}
		err = r.checkOut(ctx, args...)
	}
	if err == nil {
		b.base, _, err = r.head(ctx)
	}
	if err != nil && hint.Of(err) == "" {
		err = hint.With(err, "see what `git switch "+gitsync.ShellWord(b.name)+"` says here, or choose another name")
	}
	if err != nil {
		return fmt.Errorf("switch to %s: %w", b.name, err)
	}
	return nil
}

// checkOut spares ignored files, which git would overwrite, and of which it has no copy.
func (r *run) checkOut(ctx context.Context, args ...string) error {
	_, err := r.git(ctx, "", append([]string{"checkout", "--quiet", "--no-overwrite-ignore"}, args...)...)
	return err
}

func (r *run) ignoredPaths(ctx context.Context) (map[string]bool, error) {
	listing, err := r.git(ctx, "", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	ignored := map[string]bool{}
	for _, name := range gitsync.SplitNUL(listing) {
		name = path.Clean(name)
		ignored[name] = true
		delete(ignored, path.Dir(name)) // listed only because all that it holds is ignored
	}
	return ignored, err
}

func (b *branch) wasIgnored(name string) bool {
	return name != "." && (b.ignored[name] || b.wasIgnored(path.Dir(name)))
}

// closeBranch commits what a command that succeeded has left. A branch of our
// making that got no commit is taken back.
func (r *run) closeBranch(ctx context.Context, message string, succeeded bool) (failure error) {
	b := r.branch
	if succeeded {
		failure = r.commitAll(ctx, message)
	}
	commit, place, err := r.head(ctx)
	switch {
	case err != nil || place != "refs/heads/"+b.name:
	case commit != b.base || b.existed:
		b.commit = commit
	case b.from != place:
		args := []string{"update-ref", "--no-deref", "HEAD", b.from}
		if strings.HasPrefix(b.from, "refs/") {
			args = []string{"symbolic-ref", "HEAD", b.from}
		}
		if _, err := r.git(ctx, "", args...); err == nil {
			_, _ = r.git(ctx, "", "update-ref", "-d", place) // an empty branch is no harm
		}
	}
	if failure == nil && succeeded {
		failure = err
	}
	return failure
}

func (r *run) commitAll(ctx context.Context, message string) error {
	b := r.branch
	if unmerged, err := r.git(ctx, "", "ls-files", "--unmerged"); err != nil || unmerged != "" {
		return cmp.Or(err, errors.New("it has conflicts that are not resolved"))
	}
	_, place, err := r.head(ctx)
	if err == nil && place != "refs/heads/"+b.name { // the command went elsewhere
		args := []string{"-B", b.name}
		if _, err := r.git(ctx, "", "merge-base", "--is-ancestor", "refs/heads/"+b.name, "HEAD"); errors.Is(err, errSaidNo) {
			r.Log.Alertf("the command left %s for %s, whose commits are not on it", b.name, strings.TrimPrefix(place, "refs/heads/"))
			args = []string{b.name, "--"}
		}
		err = r.checkOut(ctx, args...)
	}
	if err == nil {
		err = r.stageAll(ctx)
	}
	if err == nil {
		if _, err = r.git(ctx, "", "diff", "--cached", "--quiet", "--no-ext-diff"); errors.Is(err, errSaidNo) {
			_, err = r.git(ctx, message, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "--cleanup=whitespace", "--file=-")
		}
	}
	if err == nil && len(r.work.Repos) > 1 {
		if dirty, _ := r.git(ctx, "", "diff", "--name-only", "-z", "--no-ext-diff", "--ignore-submodules=none"); dirty != "" {
			r.Log.Alertf("not committed, as changes inside submodules: %s", workspace.Summarize(gitsync.SplitNUL(dirty)))
		}
	}
	return err
}

func (r *run) stageAll(ctx context.Context) error {
	listing, err := r.git(ctx, "", "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	var added, left []string
	withheld := r.work.Withholder()
	for _, name := range gitsync.SplitNUL(listing) {
		if withheld(name) || strings.HasSuffix(name, "/") || r.branch.wasIgnored(name) {
			left = append(left, name)
		} else {
			added = append(added, name)
		}
	}
	if len(left) > 0 {
		r.Log.Alertf("not committed, as hidden or ignored files, secrets or nested repositories: %s", workspace.Summarize(left))
	}
	if _, err = r.git(ctx, gitsync.JoinNUL(r.work.Hidden()), "update-index", "--force-remove", "-z", "--stdin"); err == nil {
		_, err = r.git(ctx, "", "add", "--update")
	}
	if err == nil {
		_, err = r.git(ctx, gitsync.JoinNUL(added), "update-index", "--add", "--replace", "-z", "--stdin")
	}
	return err
}
