package workspace

import (
	"os"
	"path"
	"slices"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitscan"
)

// maxGitDirsShown limits the git directories that one warning names.
const maxGitDirsShown = 20

// gitDirQuery describes the search for the git directories that have changed since they were last reported.
func gitDirQuery(r *Record) gitscan.Query {
	query := gitscan.Query{Checkout: r.Checkout, Since: r.Started, Exclude: slices.Clone(r.excluded.forbidden)}
	if text, err := os.ReadFile(r.storage.gitDirsReportedFile()); err == nil {
		_ = query.Since.UnmarshalText(text) // A damaged file only causes a warning to be repeated.
	}
	for _, repo := range r.Repos {
		query.Exclude = append(query.Exclude, path.Join(repo.Path, ".git"))
	}
	for _, f := range r.protection.files {
		if path.Base(f.Path) == ".git" {
			query.Exclude = append(query.Exclude, f.Path) // The guard checks this path.
		}
	}
	return query
}

// changedGitDirs returns the repositories in a bind-mounted checkout that have appeared, or whose configuration or
// hooks have changed, since they were last reported.
func changedGitDirs(r *Record) []string {
	if r.Copy {
		return nil
	}
	return r.gitDirs.Scan(gitDirQuery(r))
}

// reportGitDirs returns a warning about changedGitDirs, if there are any. If the sandbox keeps running, the same
// changes are not reported again.
func reportGitDirs(r *Record, mode applyMode) []string {
	now, _ := time.Now().MarshalText()
	found := changedGitDirs(r)
	if len(found) == 0 {
		return nil
	}
	if mode == applyIncremental {
		// If the write fails, the warning is repeated.
		_ = fsutil.WriteVolatile(r.storage.gitDirsReportedFile(), now, 0o600)
	}
	return []string{"these directories appeared or changed during the run, and git would treat them as repositories " +
		"and run programs from their configuration and hooks; review them before you run git there: " +
		SummarizeUpTo(maxGitDirsShown, found)}
}
