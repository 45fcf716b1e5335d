package commit

import (
	"context"
	"errors"
	"fmt"

	"parallel-cc/internal/hint"
)

// Options says which branch a run works on, and what may go there.
type Options struct {
	Name string
	// Exists says that it is a local branch already, and MustBeNew that one of origin's will not do either.
	Exists, MustBeNew bool
	// Dir is the top of the checkout in the sandbox.
	Dir   string
	Umask int

	// IncludeUncommitted commits the user's own changes too, except secrets.
	IncludeUncommitted bool
	// IsSecret goes by a file's path, and SecretBlobs holds the ids of the content of the user's secrets.
	IsSecret    func(path string) bool
	SecretBlobs map[string]bool
	// Filters are the names of the host's clean filters. HostAttributes returns
	// what `git check-attr -z filter` says of some paths there.
	Filters        []string
	HostAttributes func(ctx context.Context, paths []string) (string, error)
	// HasSubmodules asks for a look at their uncommitted changes.
	HasSubmodules bool
}

// Branch is one that a sandbox has been switched to.
type Branch struct {
	options Options
	// plain still runs the hooks that the configuration defines.
	plain git
	repo  repo
	// previous is where HEAD was, and start the branch's commit before the command.
	previous head
	start    string
	before   baseline
}

func (b *Branch) ref() string { return "refs/heads/" + b.options.Name }

// Start returns the commit that the run started from, or "" on an unborn branch.
func (b *Branch) Start() string { return b.start }

// Enter switches to the branch, and notes the user's uncommitted changes. It
// comes before the command, so that the command's own commits go there too.
func Enter(ctx context.Context, box Sandbox, options Options) (*Branch, error) {
	b := &Branch{options: options, plain: git{box: box, dir: options.Dir, umask: options.Umask}}
	if err := b.refreshGit(ctx); err != nil {
		return nil, err
	}
	var err error
	if b.previous, err = b.repo.head(ctx); err != nil {
		return nil, err
	}
	if err := b.checkNothingUnfinished(ctx); err != nil {
		return nil, err
	}
	if b.previous.ref != b.ref() {
		if err := b.switchTo(ctx); err != nil {
			return nil, err
		}
	}
	if err := b.noteStart(ctx); err != nil {
		b.takeBackIfEmpty(ctx)
		return nil, fmt.Errorf("read the uncommitted changes: %w", err)
	}
	return b, nil
}

// refreshGit follows whatever may have changed the configuration: the command, or a switch.
func (b *Branch) refreshGit(ctx context.Context) error {
	g, err := b.plain.withoutHooks(ctx)
	b.repo.git = g.withoutFilters(b.options.Filters)
	return err
}

// checkNothingUnfinished refuses a merge or a pick of the user's that a switch
// would make git forget, or that our commit would conclude without its changes.
func (b *Branch) checkNothingUnfinished(ctx context.Context) error {
	const remedy = "finish it first; or to have the run do so, name the current branch and add --include-uncommitted"
	if b.options.IncludeUncommitted && b.previous.ref == b.ref() {
		return nil
	}
	for name, operation := range map[string]string{"MERGE_HEAD": "a merge", "CHERRY_PICK_HEAD": "a cherry-pick", "REVERT_HEAD": "a revert"} {
		commit, err := b.repo.resolve(ctx, name)
		if err != nil {
			return err
		}
		if commit != "" {
			return hint.New(operation+" is in progress", remedy)
		}
	}
	conflicted, err := b.repo.hasConflicts(ctx)
	if conflicted && !b.options.IncludeUncommitted {
		return hint.New("the checkout has conflicts", "resolve them first, or add --include-uncommitted")
	}
	return err
}

func (b *Branch) switchTo(ctx context.Context) error {
	name := b.options.Name
	if b.options.Exists {
		return b.checkOut(ctx, name, "--")
	}
	upstream := "refs/remotes/origin/" + name
	theirs, err := b.repo.resolve(ctx, upstream)
	if err != nil {
		return err
	}
	if theirs == "" || b.options.MustBeNew {
		return b.checkOut(ctx, "--no-track", "-b", name)
	}
	b.options.Exists = true
	return b.checkOut(ctx, "--track", "-b", name, upstream)
}

// checkOut spares ignored files, which git would overwrite, and of which it has no copy.
// Filters stay as they are configured, so that git writes no file that needs a missing one.
func (b *Branch) checkOut(ctx context.Context, args ...string) error {
	g := b.repo.git
	g.options = nil
	if _, err := g.run(ctx, append([]string{"checkout", "--quiet", "--no-overwrite-ignore"}, args...)...); err != nil {
		return err
	}
	return b.refreshGit(ctx)
}

func (b *Branch) noteStart(ctx context.Context) (err error) {
	if b.start, err = b.repo.resolve(ctx, "HEAD"); err != nil {
		return err
	}
	b.repo.base = b.start
	if b.start == "" {
		if b.repo.base, err = b.repo.run(ctx, "mktree"); err != nil {
			return err
		}
	}
	if b.repo.gitDir, err = b.repo.run(ctx, "rev-parse", "--absolute-git-dir"); err != nil {
		return err
	}
	defer b.repo.removeScratch(ctx)
	b.before, err = b.repo.readBaseline(ctx, b.options.IsSecret)
	return err
}

// rejoin returns to the branch if the command has left it, and takes along the
// commits that follow from it. It returns where others stay, if there are any.
func (b *Branch) rejoin(ctx context.Context) (abandoned string, err error) {
	now, err := b.repo.head(ctx)
	if err != nil || now.ref == b.ref() {
		return "", err
	}
	_, err = b.repo.run(ctx, "merge-base", "--is-ancestor", b.ref(), "HEAD")
	if !errors.Is(err, errSaidNo) {
		return "", b.checkOut(ctx, "-B", b.options.Name)
	}
	if now.ref == "" {
		return now.commit, b.checkOut(ctx, b.options.Name, "--")
	}
	return now.ref, b.checkOut(ctx, b.options.Name, "--")
}

// takeBackIfEmpty removes a branch of our making that has no commit, and reports
// whether it is one. Failures are ignored, since an empty branch is no harm.
func (b *Branch) takeBackIfEmpty(ctx context.Context) bool {
	now, err := b.repo.head(ctx)
	if err != nil || b.options.Exists || now != (head{ref: b.ref(), commit: b.start}) {
		return false
	}
	switch b.previous.ref {
	case b.ref():
		return true
	case "":
		_, err = b.repo.run(ctx, "update-ref", "--no-deref", "HEAD", b.previous.commit)
	default:
		_, err = b.repo.run(ctx, "symbolic-ref", "HEAD", b.previous.ref)
	}
	if err == nil {
		_, _ = b.repo.run(ctx, "update-ref", "-d", b.ref())
	}
	return true
}
