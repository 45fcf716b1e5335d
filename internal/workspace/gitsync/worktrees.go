package gitsync

import (
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// linkedGitDirs returns the git directories of the repository's linked worktrees.
func (r *Repo) linkedGitDirs() []string {
	parent := filepath.Join(r.CommonDir, "worktrees")
	entries, _ := os.ReadDir(parent)
	var dirs []string
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(parent, entry.Name()))
	}
	return dirs
}

// registeredGitFile returns the .git file that a linked worktree's git directory points back at, or "" if it is
// missing.
func registeredGitFile(gitDir string) string {
	return resolveFrom(gitDir, gitdir.ReadLine(gitDir, "gitdir"))
}

// workTreesByGitDir maps the git directory of each worktree, including the main one, to its work tree.
func (r *Repo) workTreesByGitDir() map[string]string {
	workTrees := map[string]string{r.CommonDir: filepath.Dir(r.CommonDir)}
	for _, gitDir := range r.linkedGitDirs() {
		workTrees[gitDir] = filepath.Dir(registeredGitFile(gitDir))
	}
	workTrees[r.GitDir] = r.Top()
	return workTrees
}

// Worktrees returns the .git files of the repository's linked worktrees.
func (r *Repo) Worktrees() []string {
	var gitFiles []string
	for _, gitDir := range r.linkedGitDirs() {
		if file := registeredGitFile(gitDir); filepath.Base(file) == ".git" {
			gitFiles = append(gitFiles, file)
		}
	}
	return gitFiles
}

// IsWorktreePointer reports whether file is the .git of one of the repository's linked worktrees, and holds nothing but
// the path of that worktree's git directory.
func (r *Repo) IsWorktreePointer(file string) bool {
	if !slices.Contains(r.Worktrees(), file) {
		return false
	}
	workTree := filepath.Dir(file)
	target, isGitFile := readGitFile(workTree)
	// The path must be clean. One with a detour through the checkout could later be made to lead elsewhere.
	gitDir := filepath.Clean(target)
	if !isGitFile || filepath.ToSlash(gitDir) != target {
		return false
	}
	if !filepath.IsAbs(gitDir) {
		gitDir = filepath.Join(workTree, gitDir)
	}
	return filepath.Dir(gitDir) == filepath.Join(r.CommonDir, "worktrees") && registeredGitFile(gitDir) == file
}

// IsRemoved reports whether the repository has deleted its record of this linked worktree. Such a worktree cannot be
// put back.
func (r *Repo) IsRemoved() bool { return fsutil.IsDir(r.CommonDir) && !fsutil.Exists(r.GitDir) }

// withCommonGitDir returns a copy of r that uses the main git directory. It serves for what all worktrees share, even
// when this worktree no longer exists.
func (r *Repo) withCommonGitDir() *Repo {
	common := *r
	common.GitDir = r.CommonDir
	return &common
}
