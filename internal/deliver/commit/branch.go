package commit

import (
	"context"
	"fmt"

	"parallel-cc/internal/hint"
)

// Options says which branch a run works on, and what may be committed to it.
type Options struct {
	// Name is the branch's name, without refs/heads/.
	Name string
	// Exists means that there is already a local branch of that name.
	Exists bool
	// MustBeNew means that the branch starts at HEAD even if origin has a branch of that name.
	MustBeNew bool
	// Dir is the root of the checkout in the sandbox.
	Dir string
	// Umask applies to the files that git writes.
	Umask int

	// IncludeUncommitted commits the user's own changes too, except secrets.
	IncludeUncommitted bool
	// IsSecret reports whether a path, relative to the checkout, is that of a secret or hidden file.
	IsSecret func(path string) bool
	// SecretBlobs holds the object ids of the user's secrets, so that a copy under another name is recognised.
	SecretBlobs map[string]bool
	// Filters are the names of the clean filters that the host has configured.
	Filters []string
	// HostAttributes returns the output of `git check-attr -z filter` on the host for the given paths.
	HostAttributes func(ctx context.Context, paths []string) (string, error)
	// HasSubmodules makes Commit report the submodules that have uncommitted changes.
	HasSubmodules bool
}

// Branch is a branch that a sandbox has been switched to.
type Branch struct {
	options Options
	// unrestricted is git with its configured hooks and filters still enabled. The git in repo is derived from it.
	unrestricted git
	repo         repo
	// previous is where HEAD was before Enter.
	previous head
	// start is the branch's commit before the command ran, or "" on an unborn branch.
	start    string
	baseline baseline
}

// Enter switches the sandbox to the branch, and records the user's uncommitted changes. Call it before the command
// runs, so that the command's own commits go on the branch too.
func Enter(ctx context.Context, sandbox Sandbox, options Options) (*Branch, error) {
	b := &Branch{options: options, unrestricted: git{sandbox: sandbox, dir: options.Dir, umask: options.Umask}}
	if err := b.disableHooksAndFilters(ctx); err != nil {
		return nil, err
	}
	previous, err := b.repo.readHead(ctx)
	if err != nil {
		return nil, err
	}
	b.previous = previous
	if err := b.checkNothingInProgress(ctx); err != nil {
		return nil, err
	}
	if err := b.switchToBranch(ctx); err != nil {
		return nil, err
	}
	if err := b.recordStart(ctx); err != nil {
		b.deleteIfUnused(ctx)
		return nil, fmt.Errorf("read the uncommitted changes: %w", err)
	}
	return b, nil
}

// Start returns the commit that the run started from, or "" on an unborn branch.
func (b *Branch) Start() string { return b.start }

func (b *Branch) ref() string { return "refs/heads/" + b.options.Name }

// disableHooksAndFilters derives the git in b.repo from the current configuration. It must be called again after
// anything that can change the configuration, which both the command and a switch of branches can.
func (b *Branch) disableHooksAndFilters(ctx context.Context) error {
	g, err := b.unrestricted.withoutConfiguredHooks(ctx)
	b.repo.git = g.withoutFilters(b.options.Filters)
	return err
}

// checkNothingInProgress refuses to start during a merge, cherry-pick or revert of the user's. Switching branches would
// make git forget the operation, and the run's commit would conclude it without its changes.
func (b *Branch) checkNothingInProgress(ctx context.Context) error {
	const remedy = "finish it first, or let the run finish it: " +
		"pass the current branch to --branch, and add --include-uncommitted"
	if b.options.IncludeUncommitted && b.previous.ref == b.ref() {
		return nil
	}
	operations := []struct{ ref, name string }{
		{"MERGE_HEAD", "a merge"},
		{"CHERRY_PICK_HEAD", "a cherry-pick"},
		{"REVERT_HEAD", "a revert"},
	}
	for _, operation := range operations {
		commit, err := b.repo.resolve(ctx, operation.ref)
		if err != nil {
			return err
		}
		if commit != "" {
			return hint.New(operation.name+" is in progress", remedy)
		}
	}
	conflicted, err := b.repo.hasConflicts(ctx)
	if err != nil {
		return err
	}
	if conflicted && !b.options.IncludeUncommitted {
		return hint.New("the checkout has unresolved conflicts", "resolve them first, or add --include-uncommitted")
	}
	return nil
}

// recordStart records the branch's commit and the baseline, with which the run's result is later compared.
func (b *Branch) recordStart(ctx context.Context) error {
	start, err := b.repo.resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	b.start = start
	b.repo, err = openRepo(ctx, b.repo.git, start)
	if err != nil {
		return err
	}
	defer b.repo.removeScratchIndex(ctx)
	b.baseline, err = readBaseline(ctx, b.repo, b.options.IsSecret)
	return err
}
