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
	if err := (locator{repo: r}).locate(); err != nil {
		return r, err
	}
	return r, r.open(ctx)
}

// OpenAndListRefs is Open for a caller that is about to write the private directory, and has nothing to overlap that
// with. Git lists the refs while the rest is read.
func OpenAndListRefs(ctx context.Context, checkout, path, dir string) (*Repo, error) {
	r := &Repo{Checkout: checkout, Path: path, Dir: dir}
	if err := (locator{repo: r}).locate(); err != nil {
		return r, err
	}
	r.startListingRefs(ctx)
	return r, r.open(ctx)
}

// open reads a repository that has been located.
func (r *Repo) open(ctx context.Context) error {
	if err := r.loadConfig(ctx); err != nil {
		return err
	}
	if err := (locator{repo: r}).checkOwnsWorkTree(); err != nil {
		return err
	}
	if err := r.Index().load(ctx); err != nil {
		return err
	}
	if operation := gitdir.UnfinishedOperation(r.GitDir); operation != "" && !startedByGit() {
		r.ReadOnlyReason = operation + " is in progress"
	}
	return os.MkdirAll(r.PrivateDir(), 0o755)
}

// locator finds the git directories of a work tree, and verifies that they belong to it.
type locator struct{ repo *Repo }

// locate sets GitDir and CommonDir.
func (l locator) locate() error {
	dotGit := filepath.Join(l.repo.Top(), ".git")
	info, err := os.Lstat(dotGit)
	if err != nil {
		return err
	}
	switch {
	case info.IsDir():
		l.repo.GitDir = dotGit
	case info.Mode().IsRegular():
		target, isGitFile := readGitFile(l.repo.Top())
		l.repo.GitDir = resolveFrom(l.repo.Top(), target)
		if !isGitFile || l.repo.GitDir == "" {
			return errors.New(".git points at a directory that does not exist")
		}
	default:
		l.repo.GitDir = resolveFrom(l.repo.Top(), ".git")
		l.repo.CommonDir = l.repo.GitDir
		return errors.New(".git is a symbolic link")
	}

	l.repo.CommonDir = l.repo.GitDir
	if common := gitdir.ReadLine(l.repo.GitDir, "commondir"); common != "" {
		l.repo.CommonDir = resolveFrom(l.repo.GitDir, common)
	}
	if !fsutil.Exists(filepath.Join(l.repo.GitDir, "HEAD")) || !isObjectDir(l.repo.Objects().dir()) {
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
func (l locator) checkOwnsWorkTree() error {
	if l.repo.GitDir != l.repo.CommonDir {
		isInRepository := l.repo.CommonDir == filepath.Dir(filepath.Dir(l.repo.GitDir))
		if !isInRepository || !sameFile(registeredGitFile(l.repo.GitDir), filepath.Join(l.repo.Top(), ".git")) {
			return errors.New("the repository does not list this worktree; run `git worktree repair`")
		}
		return nil
	}
	if !l.isMainWorkTree() {
		return errors.New(".git points to a repository that is bare or belongs to another work tree")
	}
	return nil
}

func (l locator) isMainWorkTree() bool {
	if configured := l.repo.config.Get("core.worktree"); configured != "" {
		return sameFile(resolveFrom(l.repo.GitDir, configured), l.repo.Top())
	}
	if _, isInside := fsutil.Within(l.repo.Top(), l.repo.CommonDir); isInside {
		return true
	}
	// `git init --separate-git-dir` records no work tree. A directory named .git belongs to its own parent.
	return filepath.Base(l.repo.GitDir) != ".git" && !l.repo.config.IsTrue("core.bare")
}
