package gitsync

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// Open reads the repository whose .git is at path within the checkout, and creates an empty private directory in dir.
// It returns a Repo even with an error, holding whatever it has learned of the repository's location.
func Open(ctx context.Context, checkout, path, dir string) (*Repo, error) {
	r := &Repo{Checkout: checkout, Path: path, Dir: dir}
	if err := r.locate(); err != nil {
		return r, err
	}
	if err := r.loadConfig(ctx); err != nil {
		return r, err
	}
	if err := r.checkOwnsWorkTree(); err != nil {
		return r, err
	}
	if err := r.loadIndex(ctx); err != nil {
		return r, err
	}
	if operation := gitdir.UnfinishedOperation(r.GitDir); operation != "" {
		r.ReadOnlyReason = operation + " is in progress"
	}
	return r, os.MkdirAll(r.PrivateDir(), 0o755)
}

// locate sets GitDir and CommonDir.
func (r *Repo) locate() error {
	dotGit := filepath.Join(r.Top(), ".git")
	info, err := os.Lstat(dotGit)
	if err != nil {
		return err
	}
	switch {
	case info.IsDir():
		r.GitDir = dotGit
	case info.Mode().IsRegular():
		target, isGitFile := readGitFile(r.Top())
		r.GitDir = resolveFrom(r.Top(), target)
		if !isGitFile || r.GitDir == "" {
			return errors.New(".git points at a directory that does not exist")
		}
	default:
		r.GitDir = resolveFrom(r.Top(), ".git")
		r.CommonDir = r.GitDir
		return errors.New(".git is a symbolic link")
	}

	r.CommonDir = r.GitDir
	if common := gitdir.ReadLine(r.GitDir, "commondir"); common != "" {
		r.CommonDir = resolveFrom(r.GitDir, common)
	}
	if !fsutil.Exists(filepath.Join(r.GitDir, "HEAD")) || !isObjectDir(r.objectDir()) {
		return errors.New(".git is not a repository")
	}
	return nil
}

// readGitFile returns the path that the file .git in a work tree points at.
func readGitFile(workTree string) (target string, ok bool) {
	return strings.CutPrefix(gitdir.ReadLine(workTree, ".git"), "gitdir: ")
}

// checkOwnsWorkTree verifies that the repository agrees that this is its work tree. An earlier sandbox could have
// written a .git file that points at another of the user's repositories, in order to be given that one.
func (r *Repo) checkOwnsWorkTree() error {
	if r.GitDir != r.CommonDir {
		isInRepository := r.CommonDir == filepath.Dir(filepath.Dir(r.GitDir))
		if !isInRepository || !sameFile(registeredGitFile(r.GitDir), filepath.Join(r.Top(), ".git")) {
			return errors.New("the repository does not list this worktree; run `git worktree repair`")
		}
		return nil
	}
	if !r.isMainWorkTree() {
		return errors.New(".git leads to a repository that has another work tree, or none")
	}
	return nil
}

func (r *Repo) isMainWorkTree() bool {
	if configured := r.config.Get("core.worktree"); configured != "" {
		return sameFile(resolveFrom(r.GitDir, configured), r.Top())
	}
	if _, isInside := fsutil.Within(r.Top(), r.CommonDir); isInside {
		return true
	}
	// `git init --separate-git-dir` records no work tree. A directory named .git belongs to its own parent.
	return filepath.Base(r.GitDir) != ".git" && !r.config.IsTrue("core.bare")
}
