package gitsync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// indexFile is the content of an index, with the time at which it was written. Git distrusts the cached attributes of
// files that are not older than the index, so every copy must keep that time.
type indexFile struct {
	// data is nil if the repository has no index.
	data    []byte
	modTime time.Time
}

// writeTo writes the index into a git directory.
func (f indexFile) writeTo(gitDir string) error {
	if f.data == nil {
		return nil
	}
	file := filepath.Join(gitDir, "index")
	if err := os.WriteFile(file, f.data, 0o644); err != nil {
		return err
	}
	return os.Chtimes(file, f.modTime, f.modTime)
}

func readIndexFile(file string) (indexFile, error) {
	// The time is read first. If the index is replaced in between, git distrusts more and not less.
	info, err := os.Stat(file)
	if err != nil {
		return indexFile{}, err
	}
	data, err := os.ReadFile(file)
	return indexFile{data: data, modTime: info.ModTime()}, err
}

// HostIndex is the index of the host's work tree, or the one that git gave the hook which started this process. Its
// exported methods use the copy that was last loaded into the Repo.
type HostIndex struct{ repo *Repo }

// Index returns the host's index.
func (r *Repo) Index() HostIndex { return HostIndex{repo: r} }

// load reads the host's index into the Repo.
func (x HostIndex) load(ctx context.Context) error {
	var err error
	x.repo.index, err = x.read(ctx)
	return err
}

// read returns the host's index in a form that lists every file.
func (x HostIndex) read(ctx context.Context) (indexFile, error) {
	index, err := readIndexFile(x.path())
	if errors.Is(err, fs.ErrNotExist) {
		return indexFile{}, nil
	}
	if err != nil {
		return index, err
	}
	err = gitdir.CheckIndex(index.data, x.repo.HashSize)
	if errors.Is(err, gitdir.ErrPartialIndex) {
		index.data, err = x.expand(ctx, index.data)
	}
	return index, err
}

// expand has a neutral git rewrite a split or sparse index as an ordinary one.
func (x HostIndex) expand(ctx context.Context, partial []byte) ([]byte, error) {
	if err := x.repo.ensureConfig(ctx); err != nil {
		return nil, err
	}
	git, err := x.repo.resetNeutral()
	if err != nil {
		return nil, err
	}
	if err := gitdir.WriteFile(git.dir, "index", string(partial)); err != nil {
		return nil, err
	}
	if err := copySharedIndexes(x.repo.GitDir, git.dir); err != nil {
		return nil, err
	}
	inWorkTree := git.WithWorkTree(x.repo.Top())
	if _, err := inWorkTree.Run(ctx, "update-index", "--no-split-index", "--force-write-index"); err != nil {
		return nil, err
	}
	expanded, err := os.ReadFile(filepath.Join(git.dir, "index"))
	if err != nil {
		return nil, err
	}
	return expanded, gitdir.CheckIndex(expanded, x.repo.HashSize)
}

// copySharedIndexes copies the files that hold the rest of a split index.
func copySharedIndexes(fromDir, toDir string) error {
	entries, _ := os.ReadDir(fromDir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "sharedindex.") {
			continue
		}
		if err := gitdir.WriteFile(toDir, entry.Name(), gitdir.ReadFile(fromDir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// markAbsent sets skip-worktree for the paths in the loaded index. Otherwise git in the sandbox would report the files
// that were left out as deleted.
func (x HostIndex) markAbsent(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	git, err := x.repo.resetNeutral()
	if err != nil {
		return err
	}
	if err := x.repo.index.writeTo(git.dir); err != nil {
		return err
	}
	inWorkTree := git.WithWorkTree(x.repo.Top())
	_, err = inWorkTree.RunWithInput(ctx, JoinNUL(paths), "update-index", "--skip-worktree", "-z", "--stdin")
	if err != nil {
		return fmt.Errorf("mark the excluded files in the sandbox's index: %w", err)
	}
	x.repo.index.data, err = os.ReadFile(filepath.Join(git.dir, "index"))
	return err
}

// Tracked returns the paths in the host's index, or only those of its submodules.
func (x HostIndex) Tracked(onlyGitlinks bool) []string {
	return gitdir.IndexPaths(x.repo.index.data, x.repo.HashSize, onlyGitlinks)
}
