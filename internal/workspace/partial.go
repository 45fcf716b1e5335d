package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/pathspec"
	"parallel-cc/internal/workspace/transfer"
)

// PartialResult says what an apply of some paths has left pending.
type PartialResult struct {
	// RemainingFiles counts the changed paths that are still pending.
	RemainingFiles int `json:"remainingFiles"`
	// RemainingGit means that commits, refs or staged changes are still pending.
	RemainingGit bool `json:"remainingGit"`

	// hasConflicts means that some of the selected paths were not applied.
	hasConflicts bool
}

// CheckPaths fails unless each pathspec matches a collected change, and the whole list selects at least one.
func (p Pending) CheckPaths(paths pathspec.List) error {
	if !p.record.Copy {
		return hint.New("run "+p.shortID()+" has no pending files, because it wrote directly to the checkout",
			"apply its commits with `parallel-cc sandbox apply "+p.shortID()+"`")
	}
	changes, err := p.record.collectedChanges()
	if err != nil {
		return err
	}
	remedy := "`parallel-cc sandbox diff --stat " + p.shortID() + "` lists the pending files; " +
		"paths start at the current directory"
	if unmatched := unmatchedPaths(changes, paths); len(unmatched) > 0 {
		return hint.New(fmt.Sprintf("nothing was applied, because no pending change matches %q", unmatched[0]), remedy)
	}
	if selected, _ := changes.Split(paths.Match); len(selected.Leaves()) == 0 {
		return hint.New("nothing was applied, because the paths exclude every pending change", remedy)
	}
	return nil
}

// unmatchedPaths returns the pathspecs that match none of the changes. An exclusion counts too, because a mistyped one
// would let through exactly what the user meant to keep out.
func unmatchedPaths(changes transfer.Changes, paths pathspec.List) []string {
	leaves := changes.Leaves()
	var unmatched []string
	for _, item := range paths {
		matches := func(change transfer.Change) bool { return item.Match(string(change.Path), change.IsDir()) }
		if !slices.ContainsFunc(leaves, matches) {
			unmatched = append(unmatched, item.Text)
		}
	}
	return unmatched
}

// ApplyLivePaths applies the changes that options.Paths selects from those that CollectLive has downloaded. The others
// stay in the sandbox. The caller must hold the session's shared lock.
func (p Pending) ApplyLivePaths(ctx context.Context, options ApplyOptions) (ApplyResult, error) {
	if err := p.CheckPaths(options.Paths); err != nil {
		return ApplyResult{}, err
	}
	// The user may have added hooks since the sandbox was created.
	if err := NewGuard(p.record).refresh(ctx); err != nil {
		return ApplyResult{}, err
	}
	result, err := p.apply(ctx, options, applyIncremental)
	p.record.Status.LeftInSandbox = result.Pending || err != nil
	return result, errors.Join(err, p.record.Save())
}

// applySelectedFiles applies the collected changes that the options' paths select. It imports nothing into git, because
// a commit without all of its files would leave the work tree out of step with HEAD.
func (a *applier) applySelectedFiles() error {
	r := a.record
	all, err := r.collectedChanges()
	if err != nil {
		return err
	}
	selected, _ := all.Split(a.options.Paths.Match)
	remaining := all
	_, err = a.applyChanges(selected, func(unapplied transfer.Changes) error {
		applied := selected.Without(unapplied)
		remaining = all.Without(applied)
		// The manifest comes first, so that after a kill no applied file is in neither list. A later import would take
		// such a file for one that the sandbox was not given, and hold back the commits that add it.
		manifestErr := addToManifest(r, applied)
		return errors.Join(manifestErr, remaining.Save(r.storage.changesFile()))
	})
	partial := &PartialResult{
		RemainingFiles: len(remaining.Leaves()),
		RemainingGit:   hasGitChanges(r) || newBundler(r).hasUnbundled(),
		hasConflicts:   a.result.Pending,
	}
	a.result.Partial = partial
	a.result.Pending = partial.RemainingFiles > 0 || partial.RemainingGit
	return err
}

// addToManifest records changes that the host and the copy both have now.
func addToManifest(r *Record, applied transfer.Changes) error {
	manifest, err := transfer.LoadManifest(r.storage.manifestFile())
	if err != nil {
		return err
	}
	manifest.Adopt(applied)
	return manifest.Save(r.storage.manifestFile())
}
