package commit

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
)

// scratchIndex is a file of ours in the git directory. Trees are built there, so
// that the real index never lacks what the user has staged, even after a kill.
const scratchIndex = "parallel-cc-index"

// repo reads and builds trees in the sandbox's repository, as changes to one base.
type repo struct {
	git
	gitDir string
	// base is the commit that the run starts from, or the empty tree on an unborn branch.
	base string
}

func (r repo) scratchPath() string { return path.Join(r.gitDir, scratchIndex) }

func (r repo) scratch() git { return r.withEnv("GIT_INDEX_FILE=" + r.scratchPath()) }

func (r repo) removeScratch(ctx context.Context) {
	_ = r.box.Remove(ctx, r.gitDir, []string{scratchIndex}) // git ignores one that stays
}

// fillScratch makes the scratch index the base with some changes.
func (r repo) fillScratch(ctx context.Context, content changes) error {
	if _, err := r.scratch().run(ctx, "read-tree", r.base); err != nil {
		return err
	}
	return r.scratch().stage(ctx, content)
}

func (r repo) writeTree(ctx context.Context, content changes) (string, error) {
	if err := r.fillScratch(ctx, content); err != nil {
		return "", err
	}
	return r.scratch().run(ctx, "write-tree", "--missing-ok") // a partial clone lacks some
}

func (r repo) readCommit(ctx context.Context, commit string) (changes, error) {
	if commit == "" || commit == r.base {
		return changes{}, nil
	}
	return r.diff(ctx, "diff-tree", r.base, commit)
}

func (r repo) readIndex(ctx context.Context) (changes, error) {
	return r.diff(ctx, "diff-index", "--cached", r.base)
}

func (r repo) listUntracked(ctx context.Context) ([]string, error) {
	return r.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
}

func (r repo) hasConflicts(ctx context.Context) (bool, error) {
	unmerged, err := r.run(ctx, "ls-files", "--unmerged")
	return unmerged != "", err
}

// readWorkTree returns the tracked files as they are on disk, with the untracked
// ones given. Those in hashOnly get an id, but their content is not stored.
func (r repo) readWorkTree(ctx context.Context, untracked, hashOnly []string) (changes, error) {
	tracked, err := r.diff(ctx, "diff-index", r.base)
	if err != nil {
		return nil, err
	}
	stored := slices.Clone(untracked)
	maps.DeleteFunc(tracked, func(path string, c change) bool {
		isStale := c.now.exists() && !c.now.isHashed()
		if isStale {
			stored = append(stored, path)
		}
		return isStale
	})
	if err := r.fillScratch(ctx, tracked); err != nil {
		return nil, err
	}
	if err := r.scratch().updateIndex(ctx, stored, "--add", "--remove", "--replace", "--stdin"); err != nil {
		return nil, err
	}
	if err := r.scratch().updateIndex(ctx, hashOnly, "--add", "--remove", "--replace", "--info-only", "--stdin"); err != nil {
		return nil, err
	}
	return r.scratch().diff(ctx, "diff-index", "--cached", r.base)
}

// resetIndex makes the real index the base with some changes, for the paths in scope.
// Entries that are right already keep their flags and cached attributes.
func (r repo) resetIndex(ctx context.Context, wanted changes, inScope func(string) bool) error {
	current, err := r.readIndex(ctx)
	if err != nil {
		return err
	}
	updates := changes{}
	for path, c := range current {
		updates[path] = change{base: c.now, now: c.base}
	}
	for path, c := range wanted {
		if staged, isStaged := current[path]; isStaged {
			c.base = staged.now
		}
		updates.set(path, c)
	}
	maps.DeleteFunc(updates, func(path string, _ change) bool { return !inScope(path) })
	if len(updates) == 0 {
		return nil
	}
	if err := r.stage(ctx, updates); err != nil {
		return err
	}
	_, _ = r.run(ctx, "update-index", "-q", "--ignore-submodules", "--unmerged", "--ignore-missing", "--refresh") // only a saving for the next git
	return nil
}

// commitTree commits a tree on HEAD. It uses `git commit`, which also concludes a merge or a pick.
func (r repo) commitTree(ctx context.Context, tree, message string) error {
	// With the real index's cached attributes, so that git need not read every file.
	if _, err := r.run(ctx, "read-tree", "--reset", "-i", "--index-output="+r.scratchPath(), tree); err != nil {
		return err
	}
	_, err := r.scratch().feed(ctx, message, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "--cleanup=whitespace", "--file=-")
	return err
}

// revisions is the input of a --stdin option.
func revisions(prefix string, oids []string) string {
	var input strings.Builder
	for _, oid := range oids {
		input.WriteString(prefix + oid + "\n")
	}
	return input.String()
}
