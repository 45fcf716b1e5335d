package gitsync

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// updateWorkTree applies to the files what the merge has changed in the index.
func (m *pendingMerge) updateWorkTree(ctx context.Context) (MergeResult, error) {
	index, err := m.repo.Index().read(ctx)
	if err != nil {
		return MergeResult{}, err
	}
	after, err := gitdir.ParseIndex(index.data, m.repo.HashSize)
	if err != nil {
		return MergeResult{}, err
	}
	changed := slices.DeleteFunc(sortedUnion(m.before, after), func(name string) bool {
		return m.before[name].Equal(after[name])
	})
	isUpToDate, err := m.filesMatching(ctx, after, changed)
	if err != nil {
		return MergeResult{}, err
	}
	isReplaceable, err := m.replaceableFiles(ctx, changed)
	if err != nil {
		return MergeResult{}, err
	}

	var merged MergeResult
	var outdated []string
	for _, name := range changed {
		if after[name].IsConflict() {
			merged.Conflicts = append(merged.Conflicts, name)
		}
		switch {
		case isUpToDate[name], m.mustLeaveFile(m.before[name], after[name]):
		case isReplaceable[name]:
			outdated = append(outdated, name)
		case after[name] != nil, !fsutil.IsDir(filepath.Join(m.repo.Top(), name)):
			merged.Kept = append(merged.Kept, name)
		}
	}
	return merged, m.checkOut(ctx, after, outdated)
}

// mustLeaveFile reports whether the work tree stays as it is at a path whose index entry has changed.
func (m *pendingMerge) mustLeaveFile(before, after *gitdir.Stages) bool {
	if before.IsGitlink() || after.IsGitlink() {
		return true
	}
	if after != nil {
		return after[0].SkipWorktree
	}
	// The sandbox's deletions are already on disk. A file that remains was removed with `git rm --cached`.
	return isPendingStagedRef(m.ref)
}

// replaceableFiles returns which of the files can be replaced without loss: those that are missing, and those whose
// content is in the old index or in the pending ref.
func (m *pendingMerge) replaceableFiles(ctx context.Context, names []string) (map[string]bool, error) {
	replaceable := map[string]bool{}
	for _, version := range []gitdir.Index{m.before, m.incoming} {
		matching, err := m.filesMatching(ctx, version, names)
		if err != nil {
			return nil, err
		}
		maps.Copy(replaceable, matching)
	}
	for _, name := range names {
		if !m.repo.existsInWorkTree(name) {
			replaceable[name] = true
		}
	}
	return replaceable, nil
}

// filesMatching returns which of the files have the content that index gives them. Git compares them, through a
// temporary index, so that the user's filters and line endings apply.
func (m *pendingMerge) filesMatching(ctx context.Context, index gitdir.Index, names []string) (map[string]bool, error) {
	matching := map[string]bool{}
	var indexInfo []string
	for _, name := range names {
		if stages := index[name]; stages != nil && !stages.IsConflict() {
			matching[name] = true
			indexInfo = append(indexInfo, indexInfoLine(name, 0, stages[0]))
		}
	}
	if len(indexInfo) == 0 {
		return matching, nil
	}

	tempIndex := filepath.Join(m.repo.Dir, "compared")
	defer os.Remove(tempIndex)
	git := m.git.WithEnv("GIT_INDEX_FILE=" + tempIndex)
	if _, err := git.RunWithInput(ctx, JoinNUL(indexInfo), "update-index", "-z", "--index-info"); err != nil {
		return nil, err
	}
	if _, err := git.Run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil {
		return nil, err
	}
	differing, err := git.Run(ctx, "diff-files", "--name-only", "-z", "--ignore-submodules")
	if err != nil {
		return nil, err
	}
	for _, name := range SplitNUL(differing) {
		delete(matching, name)
	}
	return matching, nil
}

// checkOut replaces the files with what the index has for them. A conflict is written with markers if both sides have
// the file.
func (m *pendingMerge) checkOut(ctx context.Context, index gitdir.Index, names []string) error {
	const ours, theirs = 2, 3
	root, err := os.OpenRoot(m.repo.Top())
	if err != nil {
		return err
	}
	defer root.Close()
	var resolved, conflicts []string
	for _, name := range names {
		switch stages := index[name]; {
		case stages == nil:
			removeWithEmptyParents(root, name)
		case !stages.IsConflict():
			_ = root.Remove(name) // If this fails, checkout-index reports that the file is in the way.
			resolved = append(resolved, name)
		case stages[ours].OID != "" && stages[theirs].OID != "":
			conflicts = append(conflicts, name)
		}
	}

	git := m.git.WithEnv("GIT_LITERAL_PATHSPECS=1")
	// The old files have been removed. --force is left out, so that git fails rather than delete any other file.
	_, resolvedErr := git.RunWithInput(ctx, JoinNUL(resolved), "checkout-index", "-z", "--stdin")
	var conflictsErr error
	if len(conflicts) > 0 {
		_, conflictsErr = git.RunWithInput(ctx, JoinNUL(conflicts),
			"checkout", "--merge", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	// Refreshing only saves time for the user's next git command, so an error is ignored.
	_, _ = git.Run(ctx, "update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh")
	return errors.Join(resolvedErr, conflictsErr)
}

func removeWithEmptyParents(root *os.Root, name string) {
	for ; name != "."; name = filepath.Dir(name) {
		if err := root.Remove(name); err != nil {
			return
		}
	}
}
