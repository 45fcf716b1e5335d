package workspace

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/pathspec"
	"parallel-cc/internal/workspace/transfer"
)

// maxIgnoredFiles is the most changed files that an ignored directory may have before Diff leaves the directory out.
const maxIgnoredFiles = 20

// DiffOptions says what Diff shows.
type DiffOptions struct {
	// Format holds the options of `git diff` that select the format.
	Format []string
	// Paths limits the patch. Unless it names paths to include, large ignored directories are left out.
	Paths pathspec.List
}

// DiffResult holds what a patch cannot show.
type DiffResult struct {
	Git GitChanges
	// Risky holds the selected paths that need a review, even if the patch leaves them out.
	Risky   RiskyFiles
	Omitted []OmittedDir
	// Unmatched holds the pathspecs that match no change.
	Unmatched []string
}

// OmittedDir is a directory whose changes are not in a patch, although Apply would apply them.
type OmittedDir struct {
	// Path ends in a slash.
	Path  string `json:"path"`
	Files int    `json:"files"`
}

// Diff writes a patch from the checkout's current state to the collected changes. A bind-mounted workspace has an empty
// patch, because its files are already in the checkout.
func (p Pending) Diff(ctx context.Context, out io.Writer, options DiffOptions) (DiffResult, error) {
	r := p.record
	loadRepos(ctx, r)
	result := DiffResult{Git: p.previewGit(ctx)}
	if !r.Copy {
		return result, nil
	}
	all, err := r.collectedChanges()
	if err != nil {
		return result, err
	}
	result.Unmatched = unmatchedPaths(all, options.Paths)
	selected, _ := all.Split(options.Paths.Match)
	isUnselected := func(name string) bool { return !options.Paths.Match(name, false) }
	result.Risky, err = findRisky(r, selected, slices.DeleteFunc(slices.Clone(result.Git.Written), isUnselected))
	if err != nil {
		return result, err
	}
	if !options.Paths.HasInclusions() {
		selected, result.Omitted = omitLargeDirs(ctx, r, selected)
	}
	return result, writeChanges(ctx, r, out, selected, options.Format)
}

// omitLargeDirs removes the changes in untracked dependency directories, and in ignored directories with many changes.
// The host's ignore rules decide, so a sandbox cannot hide a change by editing .gitignore.
func omitLargeDirs(ctx context.Context, r *Record, changes transfer.Changes) (transfer.Changes, []OmittedDir) {
	files := slices.DeleteFunc(changes.WithoutTimeOnly(), transfer.Change.IsDir)
	counts := map[string]int{}
	for _, change := range files {
		for dir := path.Dir(string(change.Path)); dir != "."; dir = path.Dir(dir) {
			counts[dir]++
		}
	}
	var large []string
	for dir, count := range counts {
		if count > maxIgnoredFiles && dependencyDirOf(r, dir) == "" {
			large = append(large, dir+"/")
		}
	}
	ignored := findIgnored(ctx, r, large)
	tracked := trackedPaths(r.Repos)

	var omitted []OmittedDir
	omittedDirs := map[string]bool{}
	for _, dir := range slices.Sorted(maps.Keys(counts)) {
		isLarge := ignored[dir+"/"] || (r.IsDependencyDir(dir) && !tracked[dir])
		if omittedDirs[path.Dir(dir)] {
			omittedDirs[dir] = true
		} else if isLarge {
			omittedDirs[dir] = true
			omitted = append(omitted, OmittedDir{Path: dir + "/", Files: counts[dir]})
		}
	}
	isOmitted := func(change transfer.Change) bool { return omittedDirs[path.Dir(string(change.Path))] }
	return slices.DeleteFunc(files, isOmitted), omitted
}

func writeChanges(ctx context.Context, r *Record, out io.Writer, changes transfer.Changes, format []string) error {
	before := r.Checkout
	if !fsutil.IsDir(before) {
		before = r.storage.path("empty") // Without the checkout, every file shows as new.
		if err := os.MkdirAll(before, 0o700); err != nil {
			return err
		}
	}
	export := func(stream io.Writer) error { return changes.Export(stream, before, r.storage.changesDataFile()) }
	return writePatch(ctx, r, out, export, format...)
}

// writePatch compares the branches "before" and "after" in a scratch repository. The export function writes those
// branches as a stream for `git fast-import`.
func writePatch(ctx context.Context, r *Record, out io.Writer, export func(io.Writer) error, args ...string) error {
	scratch := r.storage.path("diff")
	defer func() { _ = fsutil.RemoveAll(scratch) }()
	git, err := gitsync.NewNeutral(r.Checkout, scratch)
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	// Closing the reader ends this goroutine.
	go func() { _ = writer.CloseWithError(export(writer)) }()
	if err := git.Stream(ctx, reader, nil, "fast-import", "--quiet", "--force"); err != nil {
		return fmt.Errorf("compare the changes: %w", err)
	}
	diff := slices.Concat([]string{"diff", "--find-renames"}, args, []string{"before", "after", "--"})
	return git.Stream(ctx, nil, out, diff...)
}
