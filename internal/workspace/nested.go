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
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync"
)

// nestedRepo is a repository that the sandbox created.
type nestedRepo struct {
	// name approximates the path of the repository's files in the checkout.
	name string
	// gitDir is the host path of the repository's git directory, in the session.
	gitDir string
	// id distinguishes repositories that have the same name.
	id string
}

// bundler saves the commits of nested repositories as git bundles. Otherwise the commits would be lost with the
// sandbox: the git directory of a new submodule is inside a private git directory, and no git directory is ever applied
// from a copy.
type bundler struct{ record *Record }

func newBundler(record *Record) bundler { return bundler{record: record} }

// hasUnbundled reports whether bundleOnce has anything to do. It does not run git.
func (b bundler) hasUnbundled() bool {
	return slices.ContainsFunc(b.findRepos(), func(repo nestedRepo) bool {
		refs, err := gitsync.ReadNested(repo.gitDir)
		return err != nil || !b.isBundled(repo, refs)
	})
}

// bundleOnce writes a bundle to dir for each repository that has changed since the last bundleOnce. It returns
// messages that tell the user how to get at the commits, even together with an error.
func (b bundler) bundleOnce(ctx context.Context, dir string) ([]string, error) {
	return b.forEachUnbundled(func(repo nestedRepo, refs *gitsync.Nested) (string, error) {
		message, err := b.writeBundle(ctx, repo, refs, dir)
		if err != nil {
			return "", err
		}
		return message, fsutil.WriteVolatile(b.record.storage.bundleDigestFile(repo.id), []byte(refs.Digest()), 0o600)
	})
}

// export is bundleOnce, except that the repositories still count as unbundled afterwards.
func (b bundler) export(ctx context.Context, dir string) ([]string, error) {
	return b.forEachUnbundled(func(repo nestedRepo, refs *gitsync.Nested) (string, error) {
		return b.writeBundle(ctx, repo, refs, dir)
	})
}

// forEachUnbundled calls bundle for each repository that needs a bundle, and gathers the messages. It continues after
// an error, so that one damaged repository does not cost the commits of the others.
func (b bundler) forEachUnbundled(bundle func(nestedRepo, *gitsync.Nested) (string, error)) ([]string, error) {
	var messages []string
	var errs []error
	fail := func(repo nestedRepo, err error) {
		errs = append(errs, fmt.Errorf("save the commits of the repository %s: %w", repo.name, err))
	}
	for _, repo := range b.findRepos() {
		refs, err := gitsync.ReadNested(repo.gitDir)
		if err != nil {
			fail(repo, err)
			continue
		}
		if b.isBundled(repo, refs) {
			continue
		}
		message, err := bundle(repo, refs)
		if message != "" {
			messages = append(messages, message)
		}
		if err != nil {
			fail(repo, err)
		}
	}
	return messages, errors.Join(errs...)
}

// isBundled reports whether a repository has no refs, or the same refs as when it was last bundled.
func (b bundler) isBundled(repo nestedRepo, refs *gitsync.Nested) bool {
	recorded, _ := os.ReadFile(b.record.storage.bundleDigestFile(repo.id))
	return refs.Digest() == "" || refs.Digest() == string(recorded)
}

// writeBundle writes the bundle of one repository to dir, and returns a message that says how to use the bundle. It
// returns "" if no commit needs a bundle.
func (b bundler) writeBundle(ctx context.Context, repo nestedRepo, refs *gitsync.Nested, dir string) (string, error) {
	r := b.record
	name := repo.name
	if name == "." {
		name = filepath.Base(r.Checkout)
	}
	// The name is sanitised because the sandbox chose it, and the user may paste the command into a shell.
	safeName := strings.TrimLeft(regexp.MustCompile(`[^\w.]+`).ReplaceAllString(name, "-"), "-.")
	safeName = fmt.Sprintf("%.100s-%s", safeName, repo.id)
	request := gitsync.BundleRequest{
		Checkout: r.Checkout,
		Scratch:  r.storage.path("bundling"),
		File:     filepath.Join(dir, safeName+".bundle"),
		Repos:    r.Repos,
	}
	for _, other := range b.findRepos() {
		if other != repo {
			request.Siblings = append(request.Siblings, other.gitDir)
		}
	}
	kind, err := refs.Bundle(ctx, request)
	if err != nil || kind == gitsync.NoBundle {
		return "", err
	}
	file := hint.ShellQuote(request.File)
	usage := "to get them, run `git clone " + file + " " + hint.ShellQuote(r.hostPath(safeName)) + "`"
	if kind == gitsync.ThinBundle {
		usage = "in a clone of its remote, to get them, run `git fetch " + file +
			" 'refs/heads/*:refs/remotes/sandbox/*'`"
	}
	return "the sandbox created the repository " + name + ". Its commits are saved as a git bundle; " + usage, nil
}

func (b bundler) findRepos() []nestedRepo {
	found := b.findReposIn(b.record.storage.nestedDir(), ".")
	for _, repo := range b.record.Repos {
		found = append(found, b.findSubmodules(repo.PrivateDir(), repo.Path)...)
	}
	return found
}

// findReposIn returns the repositories at and below dir, which stands for the path name in the checkout. It follows no
// symbolic link.
func (b bundler) findReposIn(dir, name string) []nestedRepo {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	if fsutil.IsRegular(filepath.Join(dir, "HEAD")) && fsutil.IsDir(filepath.Join(dir, "objects")) {
		relative, _ := fsutil.Within(string(b.record.storage), dir)
		repo := nestedRepo{name: name, gitDir: dir, id: fmt.Sprintf("%.4x", sha256.Sum256([]byte(relative)))}
		return append(b.findSubmodules(dir, name), repo)
	}
	var found []nestedRepo
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		entryName := path.Join(name, entry.Name())
		if entry.Name() == ".git" {
			entryName = name
		}
		found = append(found, b.findReposIn(filepath.Join(dir, entry.Name()), entryName)...)
	}
	return found
}

// findSubmodules returns the submodules that a git directory holds for its own work tree and for its linked worktrees.
func (b bundler) findSubmodules(gitDir, name string) []nestedRepo {
	own := b.findReposIn(filepath.Join(gitDir, "modules"), name)
	linked := b.findReposIn(filepath.Join(gitDir, "worktrees"), name)
	return append(own, linked...)
}
