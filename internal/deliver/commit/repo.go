package commit

import (
	"context"
	"maps"
	"path"
	"slices"
)

// scratchIndexName is the name of a temporary index in the git directory. Trees are built there, so that the real index
// never loses what the user has staged, even if the run is killed.
const scratchIndexName = "parallel-cc-index"

// repo reads and builds trees in the sandbox's repository. It describes each tree as changes to one base.
type repo struct {
	git
	gitDir string
	// base is the commit that the run started from, or the empty tree on an unborn branch.
	base string
}

// openRepo returns the repository in which g runs. The commit start becomes its base, and is "" on an unborn branch.
// The result can run git even when it is returned with an error.
func openRepo(ctx context.Context, g git, start string) (repo, error) {
	base := start
	if start == "" {
		emptyTree, err := g.run(ctx, "mktree")
		if err != nil {
			return repo{git: g}, err
		}
		base = emptyTree
	}
	gitDir, err := g.run(ctx, "rev-parse", "--absolute-git-dir")
	return repo{git: g, gitDir: gitDir, base: base}, err
}

func (r repo) scratchIndexPath() string { return path.Join(r.gitDir, scratchIndexName) }

// withScratchIndex returns a git that uses the scratch index instead of the real one.
func (r repo) withScratchIndex() git { return r.withEnv("GIT_INDEX_FILE=" + r.scratchIndexPath()) }

// removeScratchIndex deletes the scratch index. A failure is harmless, because git ignores the file.
func (r repo) removeScratchIndex(ctx context.Context) {
	_ = r.sandbox.Remove(ctx, r.gitDir, []string{scratchIndexName})
}

// fillScratchIndex sets the scratch index to the base with the given changes.
func (r repo) fillScratchIndex(ctx context.Context, content changes) error {
	scratch := r.withScratchIndex()
	if _, err := scratch.run(ctx, "read-tree", r.base); err != nil {
		return err
	}
	return scratch.stage(ctx, content)
}

// writeTree stores the base with the given changes as a tree, and returns the tree's id.
func (r repo) writeTree(ctx context.Context, content changes) (string, error) {
	if err := r.fillScratchIndex(ctx, content); err != nil {
		return "", err
	}
	// A partial clone lacks some of the blobs.
	return r.withScratchIndex().run(ctx, "write-tree", "--missing-ok")
}

// readCommit returns how a commit differs from the base. The commit "" stands for an unborn branch.
func (r repo) readCommit(ctx context.Context, commit string) (changes, error) {
	if commit == "" || commit == r.base {
		return changes{}, nil
	}
	return r.diff(ctx, "diff-tree", r.base, commit)
}

// readIndex returns how the real index differs from the base.
func (r repo) readIndex(ctx context.Context) (changes, error) {
	return r.diff(ctx, "diff-index", "--cached", r.base)
}

// readWorkTree returns how the tracked files on disk, and the untracked files given, differ from the base. The files in
// hashOnly get an object id, but their content is not stored in the repository.
func (r repo) readWorkTree(ctx context.Context, untracked, hashOnly []string) (changes, error) {
	tracked, err := r.diff(ctx, "diff-index", r.base)
	if err != nil {
		return nil, err
	}
	toStore := slices.Clone(untracked)
	for path, c := range tracked {
		if c.current.needsHashing() {
			toStore = append(toStore, path)
			delete(tracked, path)
		}
	}
	if err := r.fillScratchIndex(ctx, tracked); err != nil {
		return nil, err
	}
	scratch := r.withScratchIndex()
	err = scratch.updateIndex(ctx, toStore, "--add", "--remove", "--replace", "--stdin")
	if err != nil {
		return nil, err
	}
	err = scratch.updateIndex(ctx, hashOnly, "--add", "--remove", "--replace", "--info-only", "--stdin")
	if err != nil {
		return nil, err
	}
	return scratch.diff(ctx, "diff-index", "--cached", r.base)
}

// resetIndex sets the real index to the base with the wanted changes, for the paths that inScope accepts. Entries that
// are already correct keep their flags and cached file attributes.
func (r repo) resetIndex(ctx context.Context, wanted changes, inScope func(string) bool) error {
	staged, err := r.readIndex(ctx)
	if err != nil {
		return err
	}
	updates := difference(staged, wanted)
	maps.DeleteFunc(updates, func(path string, _ change) bool { return !inScope(path) })
	if len(updates) == 0 {
		return nil
	}
	if err := r.stage(ctx, updates); err != nil {
		return err
	}
	// Refreshing only saves the next git command some work, so a failure is ignored.
	_, _ = r.run(ctx, "update-index", "-q", "--ignore-submodules", "--unmerged", "--ignore-missing", "--refresh")
	return nil
}

// difference returns the changes that turn the tree from into the tree to.
func difference(from, to changes) changes {
	updates := changes{}
	for path, c := range from {
		updates[path] = change{base: c.current, current: c.base}
	}
	for path, c := range to {
		updates.set(path, change{base: from.entryOr(path, c.base), current: c.current})
	}
	return updates
}

// commitTree commits a tree on HEAD. It uses `git commit`, because that also concludes a merge or a cherry-pick.
func (r repo) commitTree(ctx context.Context, tree, message string) error {
	// The scratch index inherits the real index's cached file attributes, so that git need not read every file.
	if _, err := r.run(ctx, "read-tree", "--reset", "-i", "--index-output="+r.scratchIndexPath(), tree); err != nil {
		return err
	}
	_, err := r.withScratchIndex().runWithInput(ctx, message,
		"commit", "--quiet", "--no-verify", "--no-gpg-sign", "--cleanup=whitespace", "--file=-")
	return err
}
