package workspace

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace/gitsync"
)

// trackedPaths returns every tracked path of every repository, and the directories above those paths.
func trackedPaths(repos []*gitsync.Repo) map[string]bool {
	tracked := map[string]bool{}
	for _, repo := range repos {
		for _, file := range repo.Index().Tracked(false) {
			for name := path.Join(repo.Path, file); name != "." && !tracked[name]; name = path.Dir(name) {
				tracked[name] = true
			}
		}
	}
	return tracked
}

// inDotGit reports whether a path relative to the checkout is in the .git of one of the repositories. The sandbox sees
// a private git directory there instead.
func inDotGit(repos []*gitsync.Repo, name string) bool {
	return slices.ContainsFunc(repos, func(repo *gitsync.Repo) bool {
		return path.Join(repo.Path, ".git") == fsutil.GitPrefix(name)
	})
}

// inCommonDir reports whether a host path is in the git directory of one of the repositories.
func inCommonDir(repos []*gitsync.Repo, file string) bool {
	return slices.ContainsFunc(repos, func(repo *gitsync.Repo) bool {
		_, inside := fsutil.Within(repo.CommonDir, file)
		return inside
	})
}

// gitPaths says where the sandbox finds the parts of one repository.
type gitPaths struct {
	// private is the private git directory.
	private string
	// borrowed is the directory with the host's objects, which the private git directory uses as alternates.
	borrowed string
}

// boundGitPaths returns the paths of the repository with index i in a bind-mounted workspace.
func boundGitPaths(repo *gitsync.Repo, i int) gitPaths {
	borrowed := fmt.Sprintf("%s/git/%d", provider.PrivateDir, i)
	if !fsutil.IsDir(filepath.Join(repo.Top(), ".git")) {
		// A directory cannot be mounted over a .git file, so the file is replaced with one that points here.
		return gitPaths{private: borrowed + "/repo", borrowed: borrowed}
	}
	return gitPaths{private: path.Join(provider.WorkspaceDir, repo.Path, ".git"), borrowed: borrowed}
}

// copiedGitPaths returns the paths of repos[i] in a workspace that is copied to root.
func copiedGitPaths(root string, repos []*gitsync.Repo, i int) gitPaths {
	private := path.Join(root, repos[i].Path, ".git")
	if i > 0 {
		// The git directory of a submodule goes where git would put it, and so survives the removal of its files.
		module, _ := fsutil.Within(repos[0].GitDir, repos[i].GitDir)
		if !strings.HasPrefix(module, "modules/") {
			module = fmt.Sprint("modules/parallel-cc-", i)
		}
		private = path.Join(root, ".git", module)
	}
	return gitPaths{private: private, borrowed: private + "/borrowed"}
}

// objects returns the path of the repository's object directory with index n.
func (p gitPaths) objects(n int) string { return fmt.Sprintf("%s/%d/objects", p.borrowed, n) }

// lfsObjects returns a path beside the first alternate, which is where git-lfs looks for its objects.
func (p gitPaths) lfsObjects() string { return p.borrowed + "/0/lfs/objects" }

// writeGitFile writes a .git file that points to a private git directory, and returns the host path of that file.
func writeGitFile(repo *gitsync.Repo, paths gitPaths) (string, error) {
	file := filepath.Join(repo.Dir, "pointer", ".git")
	content := "gitdir: " + paths.private + "\n"
	// A warm sandbox has already mounted the file. Behind a file share, replacing the file would detach that mount.
	if existing, err := os.ReadFile(file); err == nil && string(existing) == content {
		return file, nil
	}
	return file, fsutil.WriteVolatile(file, []byte(content), 0o644)
}
