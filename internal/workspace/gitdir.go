package workspace

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// gitPaths returns the host paths that make up the checkout's repository, and
// the mount that lets a .git pointer file resolve inside the sandbox.
func (c Checkout) gitPaths() (paths []string, outside *provider.Mount) {
	dotGit, err := fsutil.Resolve(filepath.Join(c.Top, ".git"))
	if err != nil {
		return nil, nil
	}
	paths = []string{dotGit}
	pointer, ok := strings.CutPrefix(readLine(dotGit), "gitdir: ")
	if !ok {
		return paths, nil
	}
	gitDir, target := resolveFrom(c.Top, pointer), filepath.ToSlash(pointer)
	if !filepath.IsAbs(pointer) {
		target = path.Join(provider.WorkspaceDir, target)
	}
	if common := readLine(filepath.Join(gitDir, "commondir")); common != "" {
		// A pointer is only a file in the checkout: the repository must agree.
		if resolveFrom(gitDir, readLine(filepath.Join(gitDir, "gitdir"))) != dotGit ||
			resolveFrom(gitDir, common) != filepath.Dir(filepath.Dir(gitDir)) {
			return paths, nil
		}
		gitDir, target = resolveFrom(gitDir, common), path.Dir(path.Dir(target))
	}
	if !fsutil.IsDir(filepath.Join(gitDir, "objects")) || !fsutil.Exists(filepath.Join(gitDir, "HEAD")) {
		return paths, nil
	}
	paths = append(paths, gitDir)
	if _, inside := below(provider.WorkspaceDir, target); inside || !path.IsAbs(target) || target == "/" {
		return paths, nil
	}
	return paths, &provider.Mount{Source: gitDir, Target: target}
}

func readLine(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 64<<10 {
		return ""
	}
	content, _ := os.ReadFile(file)
	return strings.TrimRight(string(content), "\r\n")
}

func resolveFrom(dir, name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	resolved, _ := fsutil.Resolve(name)
	return resolved
}
