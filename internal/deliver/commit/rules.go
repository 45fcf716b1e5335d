package commit

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// rules decides, for one changed path at a time, how much of the change may go on the branch.
type rules struct {
	repo     repo
	options  Options
	baseline baseline
	filters  filterAttributes
	gitDirs  []gitDir
	// otherTips holds the tips of the history that the run did not make.
	otherTips []string
	// forceAdded holds the ignored files that the run wrote and then added with `git add -f`.
	forceAdded map[string]bool
}

// decision says what happens to one changed path.
type decision struct {
	// commit is the path's entry on the branch.
	commit entry
	// index is the path's entry in the index after the run.
	index entry
	// reason is set if all or part of the change is left out.
	reason Reason
}

// newRules reads what the rules need to know about the checkout as the command has left it.
func (b *Branch) newRules(ctx context.Context, untracked []string) (*rules, error) {
	gitDirs, err := findGitDirs(ctx, b.repo, untracked)
	if err != nil {
		return nil, err
	}
	// The remote-tracking branches are read again, because the command may have fetched.
	remoteTips, err := b.repo.run(ctx, "rev-parse", "--remotes")
	if err != nil {
		return nil, err
	}
	forceAdded, err := b.repo.listForceAdded(ctx, b.baseline.takenAt)
	if err != nil {
		return nil, err
	}
	otherTips := slices.Concat(b.baseline.tips, strings.Fields(remoteTips), strings.Fields(b.start))
	slices.Sort(otherTips)
	return &rules{
		repo:     b.repo,
		options:  b.options,
		baseline: b.baseline,
		filters: filterAttributes{
			git:         b.repo.git,
			hostFilters: b.options.Filters,
			checkOnHost: b.options.HostAttributes,
			filtered:    map[string]bool{},
		},
		gitDirs:    gitDirs,
		otherTips:  slices.Compact(otherTips),
		forceAdded: forceAdded,
	}, nil
}

// decide applies the rules to one change. The path's filter attribute must have been loaded.
func (r *rules) decide(ctx context.Context, path string, c change) (decision, error) {
	if r.options.SecretBlobs[c.current.oid] {
		return r.leaveOut(path, c, Secret), nil
	}
	reason := r.reasonToRefuse(path, c)
	hasUserChanges := r.staysUncommitted(path)
	if reason == noReason && !hasUserChanges {
		return commitWhole(c), nil
	}
	onDisk := r.baseline.onDisk(path, c.base)
	staged := r.baseline.inIndex(path, c.base)
	isUntouchedByRun := hasUserChanges && (c.current == onDisk || c.current == staged)
	if !isUntouchedByRun || r.options.IncludeUncommitted {
		// Content that a merge, a cherry-pick or a rebase brought in reveals nothing, because git has it already.
		isKnown, err := r.isInOtherHistory(ctx, path, c.current)
		if err != nil {
			return decision{}, err
		}
		if isKnown {
			return commitWhole(c), nil
		}
	}
	switch {
	case isUntouchedByRun && (reason == noReason || reason == Filtered):
		return r.leaveOut(path, c, r.reasonForUserChanges(path)), nil
	case reason != noReason:
		return r.leaveOut(path, c, reason), nil
	}
	return r.commitRunsPart(ctx, path, c)
}

// staysUncommitted reports whether the user had changes to a path that must not be committed.
func (r *rules) staysUncommitted(path string) bool {
	if !r.baseline.wasUncommitted(path) {
		return false
	}
	return !r.options.IncludeUncommitted || r.options.IsSecret(path) || r.filters.needsFilter(path)
}

// reasonForUserChanges returns the reason to report for a path that stays uncommitted.
func (r *rules) reasonForUserChanges(path string) Reason {
	if r.options.IsSecret(path) {
		return Secret
	}
	if r.filters.needsFilter(path) {
		return UncommittedFiltered
	}
	return Uncommitted
}

// reasonToRefuse returns why no new content may be committed at a path, whoever wrote it, or noReason.
func (r *rules) reasonToRefuse(path string, c change) Reason {
	switch {
	case !c.current.exists():
		return noReason
	case c.isAddition() && r.options.IsSecret(path):
		return Secret
	case c.isAddition() && r.baseline.wasIgnored(path) && !r.forceAdded[path]:
		return Ignored
	case slices.ContainsFunc(r.gitDirs, func(dir gitDir) bool { return dir.owns(path) }):
		return Repository
	case r.filters.needsFilter(path) && c.current.isRegular() && c.current.oid != c.base.oid:
		return Filtered
	}
	return noReason
}

// isInOtherHistory reports whether a path has had this content in a commit that the run did not make.
func (r *rules) isInOtherHistory(ctx context.Context, path string, e entry) (bool, error) {
	if !e.exists() || len(r.otherTips) == 0 {
		return false, nil
	}
	commit, err := r.repo.runWithInput(ctx, revisionLines("", r.otherTips),
		"log", "--stdin", "--full-history", "--max-count=1", "--format=%H", "--no-show-signature", "--no-renames",
		"--find-object="+e.oid, "--", path)
	return commit != "", err
}

// commitWhole returns the decision to commit all of a change.
func commitWhole(c change) decision { return decision{commit: c.current, index: c.current} }

// leaveOut returns the decision to commit none of a change, and to restore what the user had in the index.
func (r *rules) leaveOut(path string, c change, reason Reason) decision {
	return decision{commit: c.base, index: r.baseline.inIndex(path, c.base), reason: reason}
}

// commitRunsPart returns the decision for a file that both the user and the run have changed. Only the run's part is
// committed. If the two parts cannot be separated, the file is left out.
func (r *rules) commitRunsPart(ctx context.Context, path string, c change) (decision, error) {
	onDisk := r.baseline.onDisk(path, c.base)
	staged := r.baseline.inIndex(path, c.base)
	if !onDisk.hasContent() || !c.current.exists() { // The result contains nothing that the user wrote.
		result := commitWhole(c)
		if staged != c.base && staged.hasContent() { // The index may have the only copy of what the user staged.
			result.index = staged
		}
		return result, nil
	}
	forCommit, commitErr := r.repo.replay(ctx, onDisk, c.current, c.base)
	forIndex, indexErr := r.repo.replay(ctx, onDisk, c.current, staged)
	err := errors.Join(commitErr, indexErr)
	if errors.Is(err, errOverlap) {
		return r.leaveOut(path, c, Overlapping), nil
	}
	if err != nil {
		return decision{}, err
	}
	result := decision{commit: forCommit, index: forIndex}
	if forCommit != c.current {
		result.reason = r.reasonForUserChanges(path)
	}
	return result, nil
}
