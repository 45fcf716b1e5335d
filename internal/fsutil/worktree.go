package fsutil

import (
	"os"
	"path/filepath"
	"strings"
)

// RepositoryOf returns the path that a checkout has in common with the other worktrees of its repository: that of the
// main worktree, or of the repository if it is bare. For any other checkout, it returns the checkout, which must be a
// resolved path.
//
// A checkout can hold any .git file, so that file alone proves nothing. The repository must lie outside the checkout,
// and must name the checkout as its worktree.
func RepositoryOf(checkout string) string {
	gitDir, ok := readPathFile(checkout, ".git", "gitdir: ")
	if !ok || filepath.Base(filepath.Dir(gitDir)) != "worktrees" {
		return checkout
	}
	if info, err := os.Lstat(gitDir); err != nil || !info.IsDir() {
		return checkout
	}
	if _, inside := Within(checkout, gitDir); inside {
		return checkout
	}
	if gitFile, _ := readPathFile(gitDir, "gitdir", ""); gitFile != filepath.Join(checkout, ".git") {
		return checkout
	}
	commonDir := filepath.Dir(filepath.Dir(gitDir))
	switch {
	case !IsGitDir(commonDir) || Exists(filepath.Join(commonDir, ".git")):
		return checkout // A directory with a .git is a checkout, whose files may only look like a repository.
	case filepath.Base(commonDir) == ".git":
		return filepath.Dir(commonDir)
	}
	return commonDir
}

// readPathFile returns the resolved path that one of git's files holds after a prefix. A relative path starts at dir.
func readPathFile(dir, name, prefix string) (string, bool) {
	const maxSize = 8 << 10
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", false
	}
	defer root.Close()
	content, err := ReadRegular(root, name, maxSize)
	if err != nil {
		return "", false
	}
	path, ok := strings.CutPrefix(strings.TrimRight(string(content), "\r\n"), prefix)
	if !ok {
		return "", false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	// The last element is not resolved, or a link in one checkout could pass for the .git file of another.
	parent, err := Resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err == nil
}
