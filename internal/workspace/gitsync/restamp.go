package gitsync

import (
	"context"
	"slices"
	"time"

	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// DirtyFiles returns the sorted names of the files that differ from the host's index.
func (x HostIndex) DirtyFiles(ctx context.Context) ([]string, error) {
	if len(x.repo.index.data) == 0 {
		return nil, nil
	}
	git, err := x.repo.WorkTreeGit()
	if err != nil {
		return nil, err
	}
	listing, err := git.Run(ctx, "diff-files", "--name-only", "-z", "--ignore-submodules")
	return slices.Sorted(slices.Values(SplitNUL(listing))), err
}

// Restamp returns the index for a copy of the work tree, and the modification time that it must have. Each file that is
// not in the sorted list dirty gets the attributes that lookup reports for its copy. With the host's attributes, git in
// the sandbox would consider every file touched: it would read them all, `git diff-index` would list them as changed,
// and a reset would rewrite them.
func (x HostIndex) Restamp(dirty []string, lookup func(path string) (tunnel.Stamp, bool)) ([]byte, time.Time, error) {
	if len(x.repo.index.data) == 0 {
		return nil, x.repo.index.modTime, nil
	}
	index, err := gitdir.RestampIndex(x.repo.index.data, x.repo.HashSize, func(path string) (tunnel.Stamp, bool) {
		if _, isDirty := slices.BinarySearch(dirty, path); isDirty {
			return tunnel.Stamp{}, false
		}
		return lookup(path)
	})
	return index, x.repo.index.modTime, err
}
