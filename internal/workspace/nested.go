package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
)

// A repository that the sandbox made would go with it: a new submodule's is in a
// private git directory, and none comes back from a copy. Its commits are kept as a bundle.

// nestedRepo is such a repository.
type nestedRepo struct {
	// name is about where its files are in the checkout.
	name string
	// gitDir is on this machine, and id tells it from others with the same name.
	gitDir, id string
}

// digestFile records the refs that the repository had when it was last bundled.
func (w *Workspace) digestFile(repo nestedRepo) string {
	return filepath.Join(w.dir, "bundled", repo.id)
}

func (w *Workspace) nestedRepos() []nestedRepo {
	found := w.findNested(w.nestedDir(), ".")
	for _, repo := range w.Repos {
		found = append(found, w.findModules(repo.Private(), repo.Path)...)
	}
	return found
}

// findNested returns the repositories at and below dir, which stands for name. It follows no link.
func (w *Workspace) findNested(dir, name string) []nestedRepo {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	if fsutil.IsRegular(filepath.Join(dir, "HEAD")) && fsutil.IsDir(filepath.Join(dir, "objects")) {
		within, _ := fsutil.Within(w.dir, dir)
		repo := nestedRepo{name: name, gitDir: dir, id: fmt.Sprintf("%.4x", sha256.Sum256([]byte(within)))}
		return append(w.findModules(dir, name), repo)
	}
	var found []nestedRepo
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		below := path.Join(name, entry.Name())
		if entry.Name() == ".git" {
			below = name
		}
		found = append(found, w.findNested(filepath.Join(dir, entry.Name()), below)...)
	}
	return found
}

// findModules returns the submodules that a git directory holds, for itself and for its linked worktrees.
func (w *Workspace) findModules(gitDir, name string) []nestedRepo {
	return slices.Concat(w.findNested(filepath.Join(gitDir, "modules"), name), w.findNested(filepath.Join(gitDir, "worktrees"), name))
}

// isBundled reports whether the repository is as it was at its last bundle, or has no refs.
func (w *Workspace) isBundled(repo nestedRepo, nested *gitsync.Nested) bool {
	recorded, _ := os.ReadFile(w.digestFile(repo))
	return nested.Digest() == "" || nested.Digest() == string(recorded)
}

// hasNestedWork reports whether keepNested has anything to do. It runs no git.
func (w *Workspace) hasNestedWork() bool {
	return slices.ContainsFunc(w.nestedRepos(), func(repo nestedRepo) bool {
		nested, err := gitsync.ReadNested(repo.gitDir)
		return err != nil || !w.isBundled(repo, nested)
	})
}

// keepNested bundles, in the state directory, the repositories that have changed since it last did.
func (w *Workspace) keepNested(ctx context.Context, label string, result *Result) error {
	dir := filepath.Join(w.Rules.StateDir, "bundles", label[:8])
	return w.eachUnbundled(func(repo nestedRepo, nested *gitsync.Nested) error {
		notice, err := w.bundle(ctx, repo, nested, dir)
		if err != nil {
			return err
		}
		if notice != "" {
			result.Warnings = append(result.Warnings, notice)
		}
		return fsutil.WriteVolatile(w.digestFile(repo), []byte(nested.Digest()), 0o600)
	})
}

// exportNested bundles the repositories in dir, and returns what to tell the user.
func (w *Workspace) exportNested(ctx context.Context, dir string) (notices []string, err error) {
	err = w.eachUnbundled(func(repo nestedRepo, nested *gitsync.Nested) error {
		notice, err := w.bundle(ctx, repo, nested, dir)
		if notice != "" {
			notices = append(notices, notice)
		}
		return err
	})
	return notices, err
}

func (w *Workspace) eachUnbundled(visit func(nestedRepo, *gitsync.Nested) error) error {
	var errs []error
	for _, repo := range w.nestedRepos() {
		nested, err := gitsync.ReadNested(repo.gitDir)
		if err == nil && !w.isBundled(repo, nested) {
			err = visit(repo, nested)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("keep the commits of the repository %s: %w", repo.name, err))
		}
	}
	return errors.Join(errs...)
}

// bundle writes a bundle in dir and says how to take it, unless no commit needs one.
func (w *Workspace) bundle(ctx context.Context, repo nestedRepo, nested *gitsync.Nested, dir string) (notice string, err error) {
	name := repo.name
	if name == "." {
		name = filepath.Base(w.Checkout)
	}
	// The sandbox chose the name, and the user may paste the command.
	plain := strings.TrimLeft(regexp.MustCompile(`[^\w.]+`).ReplaceAllString(name, "-"), "-.")
	plain = fmt.Sprintf("%.100s-%s", plain, repo.id)
	request := gitsync.BundleRequest{Checkout: w.Checkout, Scratch: filepath.Join(w.dir, "bundling"), File: filepath.Join(dir, plain+".bundle"), Repos: w.Repos}
	for _, other := range w.nestedRepos() {
		if other != repo {
			request.Siblings = append(request.Siblings, other.gitDir)
		}
	}
	kind, err := nested.Bundle(ctx, request)
	if kind == gitsync.NoBundle || err != nil {
		return "", err
	}
	file := gitsync.ShellWord(request.File)
	how := "to take with: git clone " + file + " " + gitsync.ShellWord(w.hostPath(plain))
	if kind == gitsync.ThinBundle {
		how = "to take in a clone of its remote with: git fetch " + file + " 'refs/heads/*:refs/remotes/sandbox/*'"
	}
	return "the sandbox made the repository " + name + "; its commits are kept, " + how, nil
}
