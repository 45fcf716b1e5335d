package commit

import (
	"context"
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// gitDirs are the directories of the checkout that git would take for repositories.
// It obeys the configuration of one when it is run there.
type gitDirs []gitDir

type gitDir struct {
	path string
	// inBase means that the base has files there, and wasRepo that they were a repository already.
	inBase, wasRepo bool
}

// findGitDirs looks at the disk too, since git lists no empty objects or refs directory.
func (r repo) findGitDirs(ctx context.Context, untracked []string) (gitDirs, error) {
	tracked, err := r.list(ctx, "ls-files", "-z")
	if err != nil {
		return nil, err
	}
	names := slices.Concat(tracked, untracked)
	var onDisk []string
	for _, name := range names {
		if fsutil.GitDirPart(path.Base(name)) != fsutil.PartHead {
			continue
		}
		parts, err := r.partsIn(ctx, path.Dir(name))
		if err != nil {
			return nil, err
		}
		onDisk = append(onDisk, parts...)
	}
	// At the top, git finds .git first.
	found := slices.DeleteFunc(fsutil.GitDirsAmong(slices.Concat(names, onDisk)), func(dir string) bool { return dir == "." })
	if len(found) == 0 {
		return nil, nil
	}
	committed, err := r.list(ctx, "ls-tree", "-r", "-z", "--name-only", r.base)
	earlier := fsutil.GitDirsAmong(committed)
	var dirs gitDirs
	for _, dir := range found {
		inBase := slices.ContainsFunc(committed, func(name string) bool { return strings.HasPrefix(name, dir+"/") })
		dirs = append(dirs, gitDir{path: dir, inBase: inBase, wasRepo: slices.Contains(earlier, dir)})
	}
	return dirs, err
}

// partsIn returns the paths of those entries of a git directory, besides HEAD, that dir has.
func (r repo) partsIn(ctx context.Context, dir string) ([]string, error) {
	candidates := []string{path.Join(dir, "objects"), path.Join(dir, "refs"), path.Join(dir, "commondir")}
	var request tunnel.Examine
	for _, name := range candidates {
		request.Paths = append(request.Paths, tunnel.Raw(path.Join(r.dir, name)))
	}
	answer, err := r.box.Examine(ctx, request)
	if err != nil {
		return nil, err
	}
	var parts []string
	for i, file := range answer.Files {
		if file != (tunnel.File{}) {
			parts = append(parts, candidates[i])
		}
	}
	return parts, nil
}

// holds reports whether a file belongs to one of the repositories. Source files
// in a directory that has become one do not, nor does the data of a committed one.
func (dirs gitDirs) holds(name string) bool {
	return slices.ContainsFunc(dirs, func(dir gitDir) bool {
		within, isBelow := strings.CutPrefix(name, dir.path+"/")
		first, _, _ := strings.Cut(within, "/")
		isNewPart := !dir.wasRepo && fsutil.GitDirPart(first) != 0
		return isBelow && (!dir.inBase || isNewPart || fsutil.IsGitControlPath(within))
	})
}
