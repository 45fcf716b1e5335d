package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/hide"
)

// Checkout is the user's work tree on the host, which appears in the sandbox at /workspace.
type Checkout struct {
	// Top is the resolved path of the checkout on the host.
	Top string
	// Dir is the user's working directory, as a path inside the sandbox.
	Dir string
	// hostRoot is Top if commands see the checkout at that path, and is otherwise empty.
	hostRoot string
}

// Root returns the path at which commands see the top of the checkout.
func (c Checkout) Root() string { return cmp.Or(c.hostRoot, provider.WorkspaceDir) }

// At returns the checkout as commands see it if its top is at root.
func (c Checkout) At(root string) Checkout {
	if root == c.Root() {
		return c
	}
	relative, _ := fsutil.Below(c.Root(), c.Dir)
	return Checkout{Top: c.Top, Dir: path.Join(root, relative), hostRoot: root}
}

// NewCheckout returns the checkout at top, for a user whose working directory is cwd.
func NewCheckout(top, cwd string) Checkout {
	checkout := Checkout{Top: top, Dir: provider.WorkspaceDir}
	if relative, inside := fsutil.Within(top, cwd); inside {
		checkout.Dir = path.Join(provider.WorkspaceDir, relative)
	}
	return checkout
}

// FindCheckout returns the checkout that contains repo, or the working directory if repo is empty. A directory outside
// any repository is a checkout of its own.
func FindCheckout(repo string) (Checkout, error) {
	cwd, cwdErr := fsutil.Resolve(".")
	if repo == "" {
		if cwdErr != nil {
			return Checkout{}, hint.With(fmt.Errorf("find the working directory: %w", cwdErr),
				"change to a directory that exists, or pass --repo")
		}
		return NewCheckout(findTop(cwd), cwd), nil
	}
	dir, err := fsutil.Resolve(repo)
	if err != nil {
		return Checkout{}, hint.With(fmt.Errorf("--repo: %w", err), "name a directory that exists")
	}
	if !fsutil.IsDir(dir) {
		return Checkout{}, hint.New(fmt.Sprintf("--repo: %s is not a directory", repo),
			"name the directory of the checkout")
	}
	top := findTop(dir)
	if containsHomeDir(top) {
		top = dir // The home directory may be a repository of dotfiles, which the user did not mean.
	}
	return NewCheckout(top, cwd), nil
}

// findTop returns the closest directory at or above start that has a .git, or start if there is none.
func findTop(start string) string {
	for dir := start; ; dir = filepath.Dir(dir) {
		if fsutil.Exists(filepath.Join(dir, ".git")) {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return start
		}
	}
}

// RefuseHomeDir fails if the checkout contains the user's whole home directory. It prevents an accident, so callers
// skip it for a checkout that the user named explicitly.
func (c Checkout) RefuseHomeDir() error {
	if !containsHomeDir(c.Top) {
		return nil
	}
	return hint.New(
		fmt.Sprintf("refusing to mount %s, which would give the sandbox access to your whole home directory", c.Top),
		"change to a project directory, or name the directory to mount with --repo")
}

func containsHomeDir(top string) bool {
	if top == filepath.Dir(top) {
		return true
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return false
	}
	home, _ = fsutil.Resolve(home)
	topInfo, _ := os.Stat(top)
	// Directories are compared by identity, because the file system may ignore letter case.
	for dir := home; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(topInfo, info) {
			return true
		}
	}
	return false
}

// MergePendingRef merges a ref below refs/parallel-cc/ into the checkout.
func (c Checkout) MergePendingRef(ctx context.Context, ref string) (gitsync.MergeResult, error) {
	scratch, err := os.MkdirTemp("", "parallel-cc-merge-")
	if err != nil {
		return gitsync.MergeResult{}, err
	}
	defer func() { _ = fsutil.RemoveAll(scratch) }()
	repo, err := gitsync.Open(ctx, c.Top, ".", scratch)
	if err != nil {
		return gitsync.MergeResult{}, hint.With(fmt.Errorf("open the repository in %s: %w", c.Top, err),
			"run this in the checkout, or pass --repo")
	}
	return gitsync.MergePendingRef(ctx, repo, ref, hide.Secrets{}.MatchFile)
}

// ResolveUserPath resolves a host path that the user named. It refuses a symbolic link that leads out of the checkout,
// because a cloned repository or an earlier sandbox could have pointed the link at any of the user's files.
func ResolveUserPath(checkout, file string) (string, error) {
	resolved, err := fsutil.Resolve(file)
	if err != nil {
		return "", hint.With(err, "create the source first, or correct its path")
	}
	if _, inside := fsutil.Within(checkout, resolved); inside {
		return resolved, nil
	}
	absolute, _ := filepath.Abs(file)
	for dir := absolute; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		actual, _ := fsutil.Resolve(dir)
		if _, inside := fsutil.Within(checkout, actual); inside {
			return "", hint.New(fmt.Sprintf("%s is a symbolic link to %s, which is outside the checkout",
				file, resolved),
				"if you mean that path, name it directly")
		}
	}
	return resolved, nil
}
