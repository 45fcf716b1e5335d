package commit

import (
	"context"
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/tunnel"
)

// listUntracked returns the untracked files that git does not ignore.
func (g git) listUntracked(ctx context.Context) ([]string, error) {
	return g.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
}

// isNestedRepo reports whether a name from listUntracked is a repository, which git lists with a trailing slash.
func isNestedRepo(name string) bool { return strings.HasSuffix(name, "/") }

// listIgnored returns the untracked files and directories that git ignores.
func (g git) listIgnored(ctx context.Context) (map[string]bool, error) {
	names, err := g.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	ignored := map[string]bool{}
	for _, name := range names {
		name = path.Clean(name)
		ignored[name] = true
		// If git lists both a directory and its entries, the directory is not ignored itself. It merely holds nothing
		// but ignored files.
		delete(ignored, path.Dir(name))
	}
	return ignored, nil
}

// listForceAdded returns the ignored files in the index that were written at or after a time, in Unix seconds. Only
// `git add -f` puts an ignored file in the index. The time separates the files that the run wrote from files of the
// user's that the same command added.
func (g git) listForceAdded(ctx context.Context, since int64) (map[string]bool, error) {
	names, err := g.list(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	times, err := g.modificationTimes(ctx, g.absolutePaths(names))
	if err != nil {
		return nil, err
	}
	forceAdded := map[string]bool{}
	for i, name := range names {
		forceAdded[name] = times[i] >= since
	}
	return forceAdded, nil
}

// listDirtySubmodules returns the submodules that differ from the index or have uncommitted changes.
func (g git) listDirtySubmodules(ctx context.Context) ([]string, error) {
	const submoduleRecord = ":160000"
	fields, err := g.list(ctx, "diff-files", "--raw", "-z", "--ignore-submodules=none")
	if err != nil {
		return nil, err
	}
	var submodules []string
	for record := range slices.Chunk(fields, 2) {
		if len(record) == 2 && strings.HasPrefix(record[0], submoduleRecord) {
			submodules = append(submodules, record[1])
		}
	}
	return submodules, nil
}

func (g git) hasConflicts(ctx context.Context) (bool, error) {
	unmerged, err := g.run(ctx, "ls-files", "--unmerged")
	return unmerged != "", err
}

// absolutePaths converts paths relative to the checkout into paths in the sandbox.
func (g git) absolutePaths(names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = path.Join(g.dir, name)
	}
	return paths
}

// stat describes the files at the given absolute paths. A missing file has the zero value.
func (g git) stat(ctx context.Context, paths []string) ([]tunnel.FileSummary, error) {
	const pathsPerRequest = 500 // The reply must fit in one frame.
	var files []tunnel.FileSummary
	for chunk := range slices.Chunk(paths, pathsPerRequest) {
		var request tunnel.Examine
		for _, file := range chunk {
			request.Paths = append(request.Paths, tunnel.Raw(file))
		}
		reply, err := g.sandbox.Examine(ctx, request)
		if err != nil {
			return nil, err
		}
		files = append(files, reply.Files...)
	}
	return files, nil
}

// modificationTimes returns the time of each absolute path in Unix seconds, and 0 for a missing file.
func (g git) modificationTimes(ctx context.Context, paths []string) ([]int64, error) {
	files, err := g.stat(ctx, paths)
	if err != nil {
		return nil, err
	}
	times := make([]int64, len(files))
	for i, file := range files {
		times[i] = file.Modified
	}
	return times, nil
}
