// Package deliver commits a run's changes to a branch, pushes the branch, and opens a pull request.
//
// NewPlan checks the options. For each run, a Branch then goes through Check, Enter, Commit and Publish.
package deliver

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// AutoBranch is the value of --branch that lets parallel-cc choose the name.
const AutoBranch = "auto"

// Options says what becomes of a run's changes, beyond being applied to the checkout.
type Options struct {
	// Branch is where the changes are committed. Empty means nowhere, or with GitLive, AutoBranch.
	Branch string
	// IncludeUncommitted also commits the user's own uncommitted changes, except for secrets.
	IncludeUncommitted bool
	// GitLive pushes the branch, and opens a pull request.
	GitLive bool
	// Target is the base of the pull request. Empty means the remote's default branch.
	Target string
}

// Log prints messages for the user.
type Log interface {
	Warnf(format string, args ...any)
	Alertf(format string, args ...any)
	Status(text string)
}

// RunInfo holds the facts about a run that its delivery depends on.
type RunInfo struct {
	// Task describes the work, in branch names, commit messages and pull requests.
	Task string
	// NoApply means that the user holds the changes for review.
	NoApply bool
	// BranchPrefix starts automatic branch names. Empty means the usual one.
	BranchPrefix string
}

// Plan is a checked Options. It is a value that never changes. The zero Plan delivers nothing.
type Plan struct {
	options Options
	run     RunInfo
	origin  origin
	// batch is set for a batch and its tasks. taskNumber is zero for the batch itself.
	batch      *batch
	taskNumber int
}

// batch is what the deliveries of a batch's tasks share.
type batch struct {
	// started is the time in the automatic name of every task's branch.
	started time.Time
	// pushing lets one task publish at a time, because each push writes the repository's configuration, and because
	// GitHub asks for a pause between pull requests.
	pushing sync.Mutex
}

// NewPlan makes the checks that need no repository.
func NewPlan(options Options, run RunInfo, env hostenv.Env) (Plan, error) {
	if options.GitLive {
		options.Branch = cmp.Or(options.Branch, AutoBranch)
	}
	if err := checkOptions(options, run); err != nil {
		return Plan{}, err
	}
	plan := Plan{options: options, run: run}
	if !options.GitLive {
		return plan, nil
	}
	var err error
	plan.origin, err = newOrigin(env)
	return plan, err
}

func checkOptions(options Options, run RunInfo) error {
	const nameHint = "use letters, digits and the characters /_.-, as in fix/login"
	const notAName = "%s: %q is not a valid git branch name"
	switch {
	case options.Branch != "" && !gitsync.IsBranchName(options.Branch):
		return hint.New(fmt.Sprintf(notAName, "--branch", options.Branch), nameHint+", or use auto")
	case options.Branch == "" && options.IncludeUncommitted:
		return hint.New("--include-uncommitted needs --branch or --git-live",
			"add one of those flags, or remove --include-uncommitted")
	case !options.GitLive:
		return nil
	case options.Target != "" && !gitsync.IsBranchName(options.Target):
		return hint.New(fmt.Sprintf(notAName, "--target-branch", options.Target), nameHint)
	case options.Branch == options.Target:
		return directPushError(options.Target, "the target of the pull request")
	case options.Branch == "main" && options.Target == "": // main is protected even if it is not the default branch.
		return directPushError(options.Branch, "unless --target-branch names another branch")
	case run.NoApply:
		return hint.New("--git-live cannot be used with --no-apply", "remove one of the two flags")
	}
	return nil
}

// Commits reports whether the changes are committed to a branch.
func (p Plan) Commits() bool { return p.options.Branch != "" }

// Publishes reports whether the branch is pushed, and gets a pull request.
func (p Plan) Publishes() bool { return p.options.GitLive }

// ForBatch checks the checkout and its remote once for all the tasks of a batch. Call ForTask on the result.
func (p Plan) ForBatch(ctx context.Context, checkout *workspace.Inspection, log Log) (Plan, error) {
	if !p.Commits() {
		return p, nil
	}
	p.batch = &batch{started: time.Now()}
	repo, err := writableRepo(checkout.Checkout, checkout.Repos)
	if err != nil {
		return Plan{}, err
	}
	return p.withRemote(ctx, repo, log)
}

// ForTask returns the plan for one task of a batch, which gets a new branch of its own.
func (p Plan) ForTask(number int, text string) Plan {
	p.taskNumber = number
	p.run.Task = text
	return p
}

func (p Plan) isTask() bool { return p.taskNumber > 0 }

// withRemote returns the plan with what origin has answered. It asks only once, and only if the plan publishes.
func (p Plan) withRemote(ctx context.Context, repo *gitsync.Repo, log Log) (Plan, error) {
	if !p.Publishes() || p.origin.target != "" {
		return p, nil
	}
	log.Status("checking origin")
	defer log.Status("")
	origin, err := p.origin.lookUp(ctx, repo, p.options.Target, log)
	if err != nil {
		return Plan{}, fmt.Errorf("--git-live: %w", err)
	}
	p.origin = origin
	return p, nil
}

// branchName returns the name for the branch, and whether parallel-cc generated that name.
func (p Plan) branchName() (name string, generated bool) {
	isAuto := p.options.Branch == AutoBranch
	switch {
	case p.isTask() && isAuto:
		return TaskBranch(p.autoName(p.batch.started), p.taskNumber), true
	case p.isTask():
		return TaskBranch(p.options.Branch, p.taskNumber), true
	case isAuto:
		return p.autoName(time.Now()), true
	}
	return p.options.Branch, false
}

// TaskBranch returns the name of a task's branch, in a batch whose --branch is name.
func TaskBranch(name string, number int) string { return fmt.Sprint(name, "-task-", number) }

// autoName has the same form as in the TypeScript parallel-cc, which scripts rely on.
func (p Plan) autoName(now time.Time) string {
	const maxSlug = 50
	isSeparator := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	slug := strings.Join(strings.FieldsFunc(strings.ToLower(p.run.Task), isSeparator), "-")
	slug = strings.TrimSuffix(slug[:min(len(slug), maxSlug)], "-")
	return cmp.Or(p.run.BranchPrefix, "sandbox/") + cmp.Or(slug, "task") + now.UTC().Format("-2006-01-02-15-04")
}

// writableRepo returns the checkout's own repository, or the reason that nothing can be committed to it.
func writableRepo(checkout string, repos []*gitsync.Repo) (*gitsync.Repo, error) {
	if len(repos) == 0 {
		return nil, hint.New(
			"--branch and --git-live need a git repository, and "+checkout+" is not a usable one",
			"check that `git status` works there, or create a repository with `git init`")
	}
	if reason := repos[0].ReadOnlyReason; reason != "" {
		return nil, hint.New("cannot commit to a branch, because git is read-only in the sandbox: "+reason,
			"resolve that first, or run without --branch and --git-live")
	}
	return repos[0], nil
}
