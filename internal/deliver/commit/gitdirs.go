package commit

import (
	"context"
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// gitDir is a directory in the checkout that git would treat as a repository. It is dangerous to commit, because git
// obeys its configuration when it runs there.
type gitDir struct {
	path string
	// inBase means that the base commit has files in the directory.
	inBase bool
	// wasRepo means that the files in the base commit already made it a repository.
	wasRepo bool
}

// findGitDirs returns the git directories among the tracked files and the given untracked ones.
func findGitDirs(ctx context.Context, r repo, untracked []string) ([]gitDir, error) {
	tracked, err := r.list(ctx, "ls-files", "-z")
	if err != nil {
		return nil, err
	}
	names := slices.Concat(tracked, untracked)
	onDisk, err := findPartsBesideHeads(ctx, r, names)
	if err != nil {
		return nil, err
	}
	found := fsutil.GitDirsAmong(slices.Concat(names, onDisk))
	// The root of the checkout is harmless, because git finds .git there first.
	found = slices.DeleteFunc(found, func(dir string) bool { return dir == "." })
	if len(found) == 0 {
		return nil, nil
	}
	committed, err := r.list(ctx, "ls-tree", "-r", "-z", "--name-only", r.base)
	if err != nil {
		return nil, err
	}
	committedRepos := fsutil.GitDirsAmong(committed)
	var dirs []gitDir
	for _, dir := range found {
		dirs = append(dirs, gitDir{
			path:    dir,
			inBase:  slices.ContainsFunc(committed, func(name string) bool { return strings.HasPrefix(name, dir+"/") }),
			wasRepo: slices.Contains(committedRepos, dir),
		})
	}
	return dirs, nil
}

// findPartsBesideHeads returns the other parts of a git directory that exist beside each HEAD among names. It looks at
// the disk, because git does not list an empty objects or refs directory.
func findPartsBesideHeads(ctx context.Context, r repo, names []string) ([]string, error) {
	var parts []string
	for _, name := range names {
		if fsutil.GitDirPart(path.Base(name)) != fsutil.PartHead {
			continue
		}
		dir := path.Dir(name)
		candidates := []string{path.Join(dir, "objects"), path.Join(dir, "refs"), path.Join(dir, "commondir")}
		files, err := r.stat(ctx, r.absolutePaths(candidates))
		if err != nil {
			return nil, err
		}
		for i, file := range files {
			if file != (tunnel.FileSummary{}) {
				parts = append(parts, candidates[i])
			}
		}
	}
	return parts, nil
}

// owns reports whether a file is part of the repository. Two kinds of file below the directory are not: ordinary files
// in a tracked directory that has become a repository, and the data of a repository that was already committed.
func (d gitDir) owns(name string) bool {
	within, isBelow := strings.CutPrefix(name, d.path+"/")
	if !isBelow {
		return false
	}
	first, _, _ := strings.Cut(within, "/")
	isNewPart := !d.wasRepo && fsutil.GitDirPart(first) != 0
	return !d.inBase || isNewPart || fsutil.IsGitControlPath(within)
}
