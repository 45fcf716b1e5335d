package gitsync

import (
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
)

// A rebase or a bisect detaches HEAD, so git lists its branch as checked out
// nowhere. Yet `git rebase --abort` resets that branch, and drops whatever was added to it.

// addBusyBranches adds the branches that a rebase or a bisect in any worktree will return to.
func (r *Repo) addBusyBranches(s *hostState) {
	for gitDir, tree := range r.worktreeGitDirs() {
		mark := func(branch, how string) {
			if s.refs[branch] != "" {
				s.busy[branch] = how
				s.elsewhere[branch] = tree
			}
		}
		if start := lineIn(gitDir, "BISECT_START"); start != "" {
			mark("refs/heads/"+start, "bisected")
		}
		rebased := rebasedBranches(gitDir)
		if gitDir != r.GitDir { // this worktree's sandbox has the steps itself
			rebased = append(rebased, r.pausedBranches(gitDir)...)
		}
		for _, branch := range rebased {
			mark(branch, "rebased")
		}
	}
}

// worktreeGitDirs maps the git directory of each worktree to its place.
func (r *Repo) worktreeGitDirs() map[string]string {
	dirs := map[string]string{r.CommonDir: filepath.Dir(r.CommonDir)}
	entries, _ := os.ReadDir(filepath.Join(r.CommonDir, "worktrees"))
	for _, entry := range entries {
		gitDir := filepath.Join(r.CommonDir, "worktrees", entry.Name())
		dirs[gitDir] = filepath.Dir(resolveFrom(gitDir, lineIn(gitDir, "gitdir")))
	}
	dirs[r.GitDir] = r.Top()
	return dirs
}

// rebasedBranches reads the steps of a rebase in dir. With --update-refs there are several.
func rebasedBranches(dir string) []string {
	var branches []string
	for _, name := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"} {
		for word := range strings.FieldsSeq(readIn(dir, name)) {
			if strings.HasPrefix(word, "refs/heads/") {
				branches = append(branches, word)
			}
		}
	}
	return branches
}

// pausedBranches is rebasedBranches for a rebase that stopped in a sandbox of another worktree.
func (r *Repo) pausedBranches(gitDir string) []string {
	if r.Paused == "" {
		return nil
	}
	paused := filepath.Join(filepath.Dir(r.Paused), PausedName(gitDir))
	at, isDetached := parseHead(lineIn(gitDir, "HEAD"), nil)
	isGivenUp := readIn(paused, pausedAt) != at.position()
	if !isDetached && r.usesReftable() { // where the file HEAD says nothing
		isGivenUp = false
	}
	if isGivenUp {
		return nil
	}
	return rebasedBranches(paused)
}

func isBisecting(gitDir string) bool { return fsutil.Exists(filepath.Join(gitDir, "BISECT_START")) }
