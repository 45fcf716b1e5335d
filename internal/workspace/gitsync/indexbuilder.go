package gitsync

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// indexBuilder applies staged changes to the neutral repository's index, to produce a new index or a commit.
type indexBuilder struct {
	repo    *Repo
	neutral Git
}

// buildHostIndex returns the host's index with the staged changes. It keeps the host's cached file attributes, because
// those from the sandbox could make a changed file look clean.
func (b indexBuilder) buildHostIndex(ctx context.Context, staged gitdir.Index) (indexFile, error) {
	if err := b.repo.index.writeTo(b.neutral.dir); err != nil {
		return indexFile{}, err
	}
	if err := b.stage(ctx, staged); err != nil {
		return indexFile{}, err
	}
	// Refreshing only saves time for the user's next git command, so an error is ignored.
	_, _ = b.neutral.WithWorkTree(b.repo.Top()).Run(ctx,
		"update-index", "-q", "--ignore-submodules", "--unmerged", "--ignore-missing", "--refresh")
	return readIndexFile(filepath.Join(b.neutral.dir, "index"))
}

// buildCommit commits the staged changes on top of parent, which may be "". It returns "" if they change nothing.
//
// It starts from the parent's tree and not from the baseline's index, which also holds what the user had staged before
// the run and may have undone since.
func (b indexBuilder) buildCommit(
	ctx context.Context, parent string, staged gitdir.Index, message string,
) (string, error) {
	if err := b.resetTo(ctx, parent); err != nil {
		return "", err
	}
	if err := b.stage(ctx, staged); err != nil {
		return "", err
	}
	tree, err := b.neutral.Run(ctx, "write-tree", "--missing-ok")
	if err != nil {
		return "", err
	}
	if parent == "" {
		return b.neutral.Run(ctx, "commit-tree", "-m", message, tree)
	}
	changedPaths, _ := b.neutral.Run(ctx, "diff-tree", "--name-only", "--ignore-submodules", parent, tree)
	if changedPaths == "" {
		return "", nil
	}
	return b.neutral.Run(ctx, "commit-tree", "-m", message, tree, "-p", parent)
}

// resetTo fills the index with the files of a commit, or empties it if commit is "".
func (b indexBuilder) resetTo(ctx context.Context, commit string) error {
	if err := fsutil.RemoveAll(filepath.Join(b.neutral.dir, "index")); err != nil {
		return err
	}
	if commit == "" {
		return nil
	}
	_, err := b.neutral.Run(ctx, "read-tree", commit)
	return err
}

// stage applies the staged changes to the index.
func (b indexBuilder) stage(ctx context.Context, staged gitdir.Index) error {
	// These commands need a work tree but read no file, and the real work tree may be gone.
	git := b.neutral.WithWorkTree(b.neutral.dir)
	if _, err := git.RunWithInput(ctx, JoinNUL(b.indexInfo(staged)), "update-index", "-z", "--index-info"); err != nil {
		return err
	}

	isSparse := b.repo.config.IsTrue("core.sparsecheckout")
	var intended, skipped []string
	for _, path := range sortedKeys(staged) {
		switch stages := staged[path]; {
		case stages == nil:
		case stages[0].IntentToAdd:
			intended = append(intended, path)
		case stages[0].SkipWorktree && isSparse && !b.repo.existsInWorkTree(path):
			skipped = append(skipped, path)
		}
	}
	if err := b.addIntents(ctx, staged, intended); err != nil {
		return err
	}
	if len(skipped) == 0 {
		return nil
	}
	_, err := git.RunWithInput(ctx, JoinNUL(skipped), "update-index", "--skip-worktree", "-z", "--stdin")
	return err
}

// indexInfo returns the lines for `git update-index --index-info`. They first remove every changed path, with all its
// stages, and then add the new entries.
func (b indexBuilder) indexInfo(staged gitdir.Index) []string {
	removal := gitdir.Entry{OID: strings.Repeat("0", 2*b.repo.HashSize)}
	var removals, additions []string
	for _, path := range sortedKeys(staged) {
		removals = append(removals, indexInfoLine(path, 0, removal))
		if staged[path] == nil {
			continue
		}
		for stage, entry := range staged[path] {
			if entry.OID != "" && !entry.IntentToAdd {
				additions = append(additions, indexInfoLine(path, stage, entry))
			}
		}
	}
	return append(removals, additions...)
}

func indexInfoLine(path string, stage int, entry gitdir.Entry) string {
	return fmt.Sprintf("%o %s %d\t%s", entry.Mode, entry.OID, stage, path)
}

// addIntents marks paths as intended to be added. Only `git add` can do that, and it takes each mode from a file. The
// real files may have changed since, so it is run on empty placeholders.
func (b indexBuilder) addIntents(ctx context.Context, staged gitdir.Index, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	workTree, err := os.MkdirTemp(b.neutral.dir, "intended")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(workTree)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range paths {
		if err := createPlaceholder(root, path, staged[path][0].Mode); err != nil {
			return err
		}
	}
	_, err = b.neutral.WithWorkTree(workTree).RunWithInput(ctx, JoinNUL(paths),
		"add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
	return err
}

// createPlaceholder creates an empty file or a symbolic link with the mode of an index entry. On a host that cannot
// create links, a file takes the place of a link.
func createPlaceholder(root *os.Root, path string, mode uint32) error {
	if err := root.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if mode == gitdir.ModeSymlink {
		if err := root.Symlink("nowhere", path); err == nil {
			return nil
		}
	}
	return root.WriteFile(path, nil, fs.FileMode(mode&0o700|0o600))
}
