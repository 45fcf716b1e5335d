// Package workspace decides what a sandbox sees of the user's checkout.
package workspace

import (
	"fmt"
	"os"
	"path"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Checkout is the directory that appears at /workspace.
type Checkout struct {
	// Top is its resolved path on the host.
	Top string
	// Dir is the caller's working directory, as a path inside the sandbox.
	Dir string
}

// Find returns the checkout around repo, or around the working directory if
// repo is empty. A directory outside any repository is a checkout of its own.
func Find(repo string) (Checkout, error) {
	cwd, cwdErr := fsutil.Resolve(".")
	start := cwd
	if repo != "" {
		var err error
		if start, err = fsutil.Resolve(repo); err != nil {
			return Checkout{}, hint.With(fmt.Errorf("--repo: %w", err), "name a directory that exists")
		}
		if !fsutil.IsDir(start) {
			return Checkout{}, hint.New(fmt.Sprintf("--repo: %s is not a directory", repo), "name the directory of the checkout")
		}
	} else if cwdErr != nil {
		return Checkout{}, hint.With(fmt.Errorf("find the working directory: %w", cwdErr), "change to one that exists, or pass --repo")
	}

	checkout := Checkout{Top: topOf(start)}
	if repo != "" && checkout.holdsEverything() {
		checkout.Top = start // only what was named, even under a repository of dotfiles
	}
	return At(checkout.Top, cwd), nil
}

// At returns the checkout at top, for a user whose working directory is cwd.
func At(top, cwd string) Checkout {
	checkout := Checkout{Top: top, Dir: provider.WorkspaceDir}
	if relative, ok := fsutil.Within(top, cwd); ok {
		checkout.Dir = path.Join(provider.WorkspaceDir, relative)
	}
	return checkout
}

func topOf(start string) string {
	for dir := start; ; dir = filepath.Dir(dir) {
		if fsutil.Exists(filepath.Join(dir, ".git")) {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return start
		}
	}
}

// RefuseIfBroad guards against showing a sandbox all of the user's files by
// accident. It is for a checkout that was not named.
func (c Checkout) RefuseIfBroad() error {
	if !c.holdsEverything() {
		return nil
	}
	return hint.New(
		fmt.Sprintf("refusing to mount %s, which would open your whole home directory to the sandbox", c.Top),
		"change to a project directory, or name the directory to mount with --repo")
}

func (c Checkout) holdsEverything() bool {
	if c.Top == filepath.Dir(c.Top) {
		return true
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return false
	}
	top, _ := os.Stat(c.Top)
	home, _ = fsutil.Resolve(home)
	// By identity, since a file system may ignore letter case.
	for ; home != filepath.Dir(home); home = filepath.Dir(home) {
		if info, err := os.Stat(home); err == nil && os.SameFile(top, info) {
			return true
		}
	}
	return false
}
