package gitsync

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// NeutralDirName is the name of the directory that holds a neutral repository. Each Repo.Dir has one, and so has a
// workspace's storage.
const NeutralDirName = "neutral"

// NewNeutral creates an empty neutral repository in dir, for work on a checkout. Git reads none of the user's
// configuration there, so nothing in the checkout can make it run a filter or a hook.
func NewNeutral(checkout, dir string) (Git, error) { return newNeutral(checkout, dir, nil, nil) }

func newNeutral(checkout, dir string, config gitconfig.Config, alternates []string) (Git, error) {
	git := newHostGit(checkout, dir)
	git.isNeutral = true
	git = git.withoutEnv(func(name string) bool { return strings.HasPrefix(name, "GIT_CONFIG_") })
	git = git.WithEnv(
		"HOME="+dir,
		"XDG_CONFIG_HOME="+dir,
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_ATTR_NOSYSTEM=1",
		"GIT_LITERAL_PATHSPECS=1",
		"GIT_AUTHOR_NAME="+defaultName,
		"GIT_AUTHOR_EMAIL="+defaultEmail,
		"GIT_COMMITTER_NAME="+defaultName,
		"GIT_COMMITTER_EMAIL="+defaultEmail,
	)
	files := gitdir.Files{
		"HEAD":                    gitdir.Head{Branch: placeholderBranch}.String() + "\n",
		"config":                  config.String(),
		"objects/info/alternates": joinLines(alternates),
	}
	return git, errors.Join(
		os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
		os.MkdirAll(filepath.Join(dir, "objects", "pack"), 0o700),
		files.Write(dir),
	)
}

// placeholderBranch is the unborn branch that a neutral repository has checked out.
const placeholderBranch = "refs/heads/none"

// resetNeutral replaces the session's neutral repository with an empty one that can read the host's objects.
func (r *Repo) resetNeutral() (Git, error) {
	dir := filepath.Join(r.Dir, NeutralDirName)
	if err := fsutil.RemoveAll(dir); err != nil {
		return Git{}, err
	}
	git, err := newNeutral(r.Checkout, dir, neutralConfig(r.config), []string{r.Objects().dir()})
	if err != nil {
		return git, fmt.Errorf("create a temporary repository: %w", err)
	}
	if shallow := gitdir.ReadFile(r.CommonDir, "shallow"); shallow != "" {
		if err := gitdir.WriteFile(dir, "shallow", shallow); err != nil {
			return git, fmt.Errorf("create a temporary repository: %w", err)
		}
	}
	return git, nil
}

// neutralConfig returns the settings that a neutral repository needs to read the host's objects and file system.
func neutralConfig(host gitconfig.Config) gitconfig.Config {
	config := host.FormatSettings()
	for _, key := range []string{"core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode"} {
		if value := host.Get(key); value != "" {
			config = append(config, gitconfig.Setting{Key: key, Value: value})
		}
	}
	return append(config, gitconfig.Setting{Key: "core.protectHFS", Value: "true"})
}

// WorkTreeGit returns a neutral Git that sees the work tree as the host's git does, with the same index and ignore
// rules.
func (r *Repo) WorkTreeGit() (Git, error) {
	// A Repo that was read from a session does not know its ignore file yet. Reading it is too quick to cancel.
	if err := r.ensureConfig(context.Background()); err != nil {
		return Git{}, err
	}
	git, err := r.resetNeutral()
	if err != nil {
		return Git{}, err
	}
	excludesErr := gitdir.WriteFile(git.dir, "info/exclude", r.Rules().excludes())
	indexErr := r.index.writeTo(git.dir)
	return git.WithWorkTree(r.Top()), errors.Join(excludesErr, indexErr)
}
