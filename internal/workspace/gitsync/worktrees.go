package gitsync

import (
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// Worktrees reads a repository's records of its worktrees.
type Worktrees struct{ repo *Repo }

// Worktrees returns all worktrees of the repository.
func (r *Repo) Worktrees() Worktrees { return Worktrees{repo: r} }

// linkedGitDirs returns the git directories of the repository's linked worktrees.
func (w Worktrees) linkedGitDirs() []string {
	parent := filepath.Join(w.repo.CommonDir, "worktrees")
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

// byGitDir maps the git directory of each worktree, including the main one, to its work tree.
func (w Worktrees) byGitDir() map[string]string {
	workTrees := map[string]string{w.repo.CommonDir: filepath.Dir(w.repo.CommonDir)}
	for _, gitDir := range w.linkedGitDirs() {
		workTrees[gitDir] = filepath.Dir(registeredGitFile(gitDir))
	}
	workTrees[w.repo.GitDir] = w.repo.Top()
	return workTrees
}

// GitFiles returns the .git files of the repository's linked worktrees.
func (w Worktrees) GitFiles() []string {
	var gitFiles []string
	for _, gitDir := range w.linkedGitDirs() {
		if file := registeredGitFile(gitDir); filepath.Base(file) == ".git" {
			gitFiles = append(gitFiles, file)
		}
	}
	return gitFiles
}

// IsPointer reports whether file is the .git of one of the repository's linked worktrees, and holds nothing but
// the path of that worktree's git directory.
func (w Worktrees) IsPointer(file string) bool {
	if !slices.Contains(w.GitFiles(), file) {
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
	return filepath.Dir(gitDir) == filepath.Join(w.repo.CommonDir, "worktrees") && registeredGitFile(gitDir) == file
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
