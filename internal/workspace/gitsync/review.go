package gitsync

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// objection is the reason why the user must look at some work before it is imported. The zero value is no objection.
type objection struct {
	reason string
	// addsWithheldFile means that the work would make git track or overwrite a file that the sandbox was not given.
	addsWithheldFile bool
}

func withheldFileObjection(name string) objection {
	const format = "the sandbox added %q to git, but the checkout has its own file there, " +
		"which the sandbox could not see and which git would track or overwrite"
	return objection{reason: fmt.Sprintf(format, name), addsWithheldFile: true}
}

// submoduleObjection is for a new gitlink. The host's git would enter that directory, and obey whatever repository the
// sandbox had left there.
func submoduleObjection(dir string) objection {
	const format = "the sandbox added the nested repository %q, whose configuration git on the host would use; " +
		"review that configuration first"
	return objection{reason: fmt.Sprintf(format, dir)}
}

func gitDirObjection(dir string) objection {
	const format = "the sandbox added or changed %q, which git would treat as a repository and whose configuration " +
		"it would use; review that configuration first"
	return objection{reason: fmt.Sprintf(format, dir)}
}

// reviewer finds the commits and staged entries that would endanger the host: those that add a withheld file, a
// submodule, or a directory that git would take for a repository.
type reviewer struct {
	repo    *Repo
	host    *hostState
	neutral Git
	// baseCommit is the baseline's HEAD.
	baseCommit string
	// objections holds the results of reviewTips, by object ID.
	objections map[string]objection
	// trackedPaths and submodulePaths read the host's index on their first call, which most imports never make.
	trackedPaths, submodulePaths func() map[string]bool
}

func newReviewer(repo *Repo, host *hostState, neutral Git, baseCommit string) *reviewer {
	return &reviewer{
		repo:           repo,
		host:           host,
		neutral:        neutral,
		baseCommit:     baseCommit,
		objections:     map[string]objection{},
		trackedPaths:   sync.OnceValue(func() map[string]bool { return setOf(repo.Index().Tracked(false)) }),
		submodulePaths: sync.OnceValue(func() map[string]bool { return setOf(repo.Index().Tracked(true)) }),
	}
}

// objectionTo returns the reason why a reviewed tip must not be imported, or "".
func (r *reviewer) objectionTo(tip string) string { return r.objections[tip].reason }

func (r *reviewer) addsWithheldFile(tip string) bool { return r.objections[tip].addsWithheldFile }

func (r *reviewer) addObjection(tip string, o objection) { r.objections[tip] = o }

func (r *reviewer) isHostSubmodule(name string) bool { return r.submodulePaths()[name] }

// reviewTips records an objection for each tip whose new commits need the user's review.
func (r *reviewer) reviewTips(ctx context.Context, tips []string) error {
	if len(tips) == 0 {
		return nil
	}
	// There is usually nothing to object to, which one pass over all tips can show.
	overall, err := r.reviewCommits(ctx, tips)
	if err != nil || overall.reason == "" {
		return err
	}
	for _, tip := range tips {
		found, err := r.reviewCommits(ctx, []string{tip})
		if err != nil {
			return err
		}
		r.addObjection(tip, found)
	}
	return nil
}

// reviewCommits returns the most serious objection to the commits that the tips reach and the host's refs do not.
func (r *reviewer) reviewCommits(ctx context.Context, tips []string) (objection, error) {
	changes, err := r.listChanges(ctx, tips)
	if err != nil {
		return objection{}, err
	}
	for _, change := range changes {
		if change.mode != treeModeDir && change.mode != treeModeAbsent && r.coversWithheldFile(change.path) {
			return withheldFileObjection(change.path), nil
		}
	}
	for _, change := range changes {
		if change.addsGitlink() && !r.isHostSubmodule(change.path) {
			return submoduleObjection(change.path), nil
		}
	}
	dir, err := r.findChangedGitDir(ctx, changes)
	if err != nil || dir == "" {
		return objection{}, err
	}
	return gitDirObjection(dir), nil
}

func (r *reviewer) listChanges(ctx context.Context, tips []string) ([]treeChange, error) {
	revisions := r.host.newRevisions(tips)
	changes, err := diffWithParents(ctx, r.neutral, revisions)
	if err != nil && r.repo.config.IsPartialClone() {
		// A clone without trees cannot compare each commit with its parents.
		return diffWithBase(ctx, r.neutral, revisions, r.baseCommit)
	}
	return changes, err
}

// findChangedGitDir returns a changed directory that git would take for a repository, or "". Projects commit such
// directories as test fixtures, so one that the host's HEAD has, at any path, does not count.
func (r *reviewer) findChangedGitDir(ctx context.Context, changes []treeChange) (string, error) {
	pathOf := map[string]string{}
	var trees []string
	for _, change := range changes {
		if change.mode == treeModeDir && pathOf[change.oid] == "" {
			pathOf[change.oid] = change.path
			trees = append(trees, change.oid)
		}
	}
	contents, err := r.neutral.readObjects(ctx, trees)
	if err != nil {
		return "", err
	}
	gitDirs := slices.DeleteFunc(trees, func(oid string) bool { return !isGitDirTree(contents[oid], r.repo.HashSize) })
	if len(gitDirs) == 0 {
		return "", nil
	}
	hostTrees, err := listSubtrees(ctx, r.neutral, r.host.Head.Commit)
	if err != nil {
		return "", err
	}
	for _, oid := range gitDirs {
		if !hostTrees[oid] {
			return pathOf[oid], nil
		}
	}
	return "", nil
}

// reviewStaged returns the objections to staged entries, by path.
func (r *reviewer) reviewStaged(baseIndex, staged gitdir.Index) map[string]objection {
	if len(staged) == 0 {
		return nil
	}
	index := maps.Clone(baseIndex)
	maps.Copy(index, staged)
	maps.DeleteFunc(index, func(_ string, entry *gitdir.Stages) bool { return entry == nil })
	gitDirs := fsutil.GitDirsAmong(slices.Collect(maps.Keys(index)))

	objections := map[string]objection{}
	for name, entry := range staged {
		if entry == nil {
			continue
		}
		for _, dir := range gitDirs {
			// The top of the work tree is exempt, because git finds .git there first.
			if _, isBelow := fsutil.Below(dir, name); isBelow && dir != "." {
				objections[name] = gitDirObjection(dir)
			}
		}
		if r.coversWithheldFile(name) {
			objections[name] = withheldFileObjection(name)
		}
	}
	return objections
}

// coversWithheldFile reports whether tracking name would make git track a withheld file, or replace one with a
// directory.
func (r *reviewer) coversWithheldFile(name string) bool {
	if r.repo.Withheld == nil || !fsutil.IsPlainPath(name) {
		return false
	}
	tracked := r.trackedPaths()
	if !tracked[name] && r.repo.Withheld(name) {
		return true
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if !tracked[dir] && fsutil.IsRegular(filepath.Join(r.repo.Top(), dir)) && r.repo.Withheld(dir) {
			return true
		}
	}
	return false
}
