package workspace

import (
	"context"
	"fmt"
	"hash/fnv"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/risk"
	"parallel-cc/internal/workspace/transfer"
)

// Review lists what a run did to the checkout's files. A dependency directory or a nested .git is listed as one name,
// which ends in a slash.
type Review struct {
	// Changed holds the files that were written or deleted, and that git does not ignore.
	Changed []string
	// Risky holds the written files that the host may later run or obey, whether or not git ignores them.
	Risky []string
}

// FileScan is the state of the checkout's files at one moment.
type FileScan struct {
	// files is keyed by names as in Review.
	files map[string]fileState
}

// fileState describes one file, or all files in a directory that is listed as one name.
type fileState struct {
	// digest changes whenever a file does.
	digest uint64
	// changedAt is in Unix nanoseconds.
	changedAt  int64
	deleted    bool
	executable bool
}

// ScanFiles records the state of the checkout's files, for a later Pending.Review.
func ScanFiles(ctx context.Context, r *Record) *FileScan {
	files := map[string]fileState{}
	group := "" // This is the directory that is listed as one name, while the walk is inside that directory.
	_ = filepath.WalkDir(r.Checkout, func(file string, entry fs.DirEntry, err error) error {
		name, _ := fsutil.Within(r.Checkout, file)
		if !strings.HasPrefix(name, group) {
			group = ""
		}
		switch {
		case err != nil || name == ".":
			return ctx.Err()
		case inDotGit(r.Repos, name) || pathutil.WithinAny(r.excluded.forbidden, name):
			return pathutil.Skip(entry)
		case entry.IsDir():
			if group == "" && isListedAsOne(file) {
				group = name + "/"
			}
			return ctx.Err()
		}
		info, err := entry.Info()
		if err != nil {
			return nil //nolint:nilerr // The file has just been deleted.
		}
		changedAt := fsutil.Changed(file, info)
		hash := fnv.New64a()
		fmt.Fprint(hash, name, " ", info.Size(), " ", changedAt)
		if group != "" {
			name = group
		}
		files[name] = fileState{
			digest:     files[name].digest + hash.Sum64(),
			changedAt:  changedAt,
			executable: info.Mode().IsRegular() && info.Mode()&0o111 != 0,
		}
		return nil
	})
	return &FileScan{files: files}
}

func isListedAsOne(dir string) bool {
	return fsutil.IsGitName(filepath.Base(dir)) || pathutil.IsDependencyDir(dir)
}

// listedName returns the name under which a Review lists a file.
func listedName(r *Record, name string) string {
	listed := name
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if isListedAsOne(r.hostPath(dir)) {
			listed = dir + "/"
		}
	}
	return listed
}

// Review lists the collected changes that have not been applied. If before is not nil, it also lists what has changed
// in the checkout since that scan.
func (p Pending) Review(ctx context.Context, before *FileScan) Review {
	changed := changedFiles(ctx, p.record, before)
	names := slices.Sorted(maps.Keys(changed))
	ignored := findIgnored(ctx, p.record, names)
	risky := risk.NewNames()
	review := Review{Changed: []string{}, Risky: []string{}}
	for _, name := range names {
		if !ignored[name] {
			review.Changed = append(review.Changed, name)
		}
		state := changed[name]
		isRisky := state.executable || strings.HasSuffix(name, "/") || risky.KindOf(name, false) != ""
		if isRisky && !state.deleted {
			review.Risky = append(review.Risky, name)
		}
	}
	return review
}

// changedFiles returns the current state of each file that Review must consider.
func changedFiles(ctx context.Context, r *Record, before *FileScan) map[string]fileState {
	files := map[string]fileState{}
	if before != nil {
		files = ScanFiles(ctx, r).files
		for name := range before.files {
			if _, exists := files[name]; !exists {
				files[name] = fileState{deleted: true}
			}
		}
		maps.DeleteFunc(files, func(name string, state fileState) bool { return state == before.files[name] })
	}
	changes, _ := r.collectedChanges() // Only a copy has this list, and Apply reports a damaged list.
	for _, change := range changes.WithoutTimeOnly() {
		if isFile(change.Old) || isFile(change.New) {
			name := listedName(r, string(change.Path))
			files[name] = fileState{deleted: !isFile(change.New), executable: change.New.Mode&0o111 != 0}
		}
	}
	return files
}

// isFile reports whether a state describes something that exists and is not a directory.
func isFile(state transfer.State) bool { return state.Kind != "" && state.Kind != tunnel.Directory }

// findIgnored returns the untracked names that the host's git ignores. If git fails, no name counts as ignored.
func findIgnored(ctx context.Context, r *Record, names []string) map[string]bool {
	if len(names) == 0 {
		return nil
	}
	git, err := ignoreChecker(r)
	if err != nil {
		return nil
	}
	tracked := trackedPaths(r.Repos)
	untracked := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return tracked[path.Clean(name)] })
	ignored, _ := git.WithWorkTree(r.Checkout).CheckIgnore(ctx, untracked)
	return ignored
}

// ignoreChecker returns a git that has the checkout's ignore rules.
func ignoreChecker(r *Record) (gitsync.Git, error) {
	if len(r.Repos) > 0 {
		return r.Repos[0].WorkTreeGit()
	}
	return gitsync.NewNeutral(r.Checkout, r.storage.path(gitsync.NeutralDirName))
}
