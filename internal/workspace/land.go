package workspace

import (
	"context"
	"errors"
	"path"
	"slices"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/transfer"
)

// Landing is how to bring a sandbox's work home.
type Landing struct {
	// Label names the run in refs and file names.
	Label string
	// Lock waits until no other landing is at work on a directory.
	Lock func(ctx context.Context, dir string) (unlock func(), err error)
	// Ledger is a file in which this checkout's landings note what they added.
	Ledger string
	// Force applies a copy's changes over conflicts, keeping the host's side beside them.
	Force bool
	// lasting means that the sandbox goes on, and will land again.
	lasting bool
}

// Result is what became of a sandbox's work.
type Result struct {
	// Files counts those that were changed from a copy.
	Files     int                 `json:"filesDownloaded"`
	Commits   []gitsync.Commit    `json:"commits,omitempty"`
	Parked    []gitsync.Parked    `json:"parked,omitempty"`
	Conflicts []transfer.Conflict `json:"conflicts,omitempty"`
	Warnings  []string            `json:"warnings,omitempty"`
	// Pending means that some or all of it still waits.
	Pending bool `json:"pending,omitempty"`
}

func (r *Result) take(outcome gitsync.Outcome) {
	r.Parked, r.Warnings = append(r.Parked, outcome.Parked...), append(r.Warnings, outcome.Notes...)
	r.Commits = append(outcome.Commits, r.Commits...)
}

// HasWork reports whether landing could change or say anything. It runs no git.
func (w *Workspace) HasWork() bool {
	if w.Copy {
		if changes, err := transfer.LoadChanges(w.changesFile()); err != nil || len(changes) > 0 {
			return true
		}
	} else if len(w.brokenGuards()) > 0 {
		return true
	}
	return w.UsedGit() || w.hasNestedWork() || len(w.changedGitDirs()) > 0
}

// Land brings the work home. It can be repeated after a failure or a kill.
func (w *Workspace) Land(ctx context.Context, how Landing) (result Result, err error) {
	if w.isGone() {
		return w.rescue(ctx, how)
	}
	home := w.Checkout
	if len(w.Repos) > 0 {
		home = w.Repos[0].CommonDir
	}
	unlock, err := how.Lock(ctx, home)
	if err != nil {
		return result, err
	}
	defer unlock()
	w.markWithheld(how)
	if !w.Copy {
		result.Warnings = w.checkGuards()
		w.reportGitDirs(how.lasting, &result)
	}
	if err := w.checkNotReplaced(); err != nil && !how.Force && (w.Copy || w.UsedGit()) {
		return result, hint.With(err, "put the original back, or add --force to `sandbox apply` for the one that is there now")
	}
	if w.Copy {
		if blocked, err := w.applyFiles(how, &result); blocked || err != nil {
			return result, err // commits without their files would leave the checkout at odds with itself
		}
	}
	errs := []error{w.keepNested(ctx, how.Label, &result)}
	for _, repo := range slices.Backward(w.Repos) { // a submodule before the commit that names it
		outcome, err := repo.Import(ctx, w.refLabel(how.Label))
		result.take(outcome)
		for _, name := range outcome.Restaged {
			name = path.Join(repo.Path, name)
			if !w.Copy && w.isFrozen(name) {
				result.Warnings = append(result.Warnings, name+" changed in git but not on disk, where it was read-only because your git runs or obeys it; see `git diff`, then `git restore` it")
			}
		}
		if err == nil && how.lasting {
			err = repo.Advance(outcome)
		} else if err == nil {
			repo.ReadOnly = "its work has come home"
		}
		errs = append(errs, err)
	}
	return result, errors.Join(errs...)
}

// PendingRefs describes the branches and tags that landing would change.
func (w *Workspace) PendingRefs() []string {
	var refs []string
	for _, repo := range w.Repos {
		refs = append(refs, repo.ChangedRefs()...)
	}
	return refs
}
