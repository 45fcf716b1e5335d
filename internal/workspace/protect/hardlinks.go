package protect

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/pathutil"
)

// Inodes identifies files regardless of their names. Editing a hard link changes the file under all of its names.
type Inodes []fs.FileInfo

// Contains reports whether info describes one of the files.
func (inodes Inodes) Contains(info fs.FileInfo) bool {
	return slices.ContainsFunc(inodes, func(other fs.FileInfo) bool { return os.SameFile(info, other) })
}

// FindInodes returns every regular file that the host's git runs or reads its configuration from: the user's global
// configuration, the protected files, and the hooks and configuration in each git directory.
func FindInodes(checkout string, files Files, repos []*gitsync.Repo) Inodes {
	tops := UserConfigFiles()
	for _, f := range files {
		tops = append(tops, filepath.Join(checkout, f.Path))
	}
	for _, repo := range repos {
		for _, name := range fsutil.GitControlNames() {
			tops = append(tops, filepath.Join(repo.CommonDir, name), filepath.Join(repo.GitDir, name))
		}
	}
	var inodes Inodes
	for _, top := range tops {
		resolved, err := fsutil.Resolve(top)
		if err != nil {
			continue
		}
		_ = filepath.WalkDir(resolved, func(file string, _ fs.DirEntry, _ error) error {
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				inodes = append(inodes, info)
			}
			return nil
		})
	}
	return inodes
}

// HardLinksToHooks returns the absolute paths of the checkout's files that are hard links to hooks in a git directory.
// The checkout is searched only if some hook has more than one link.
func HardLinksToHooks(checkout string, repos []*gitsync.Repo) []string {
	hooks := hardLinkedHooks(repos)
	if len(hooks) == 0 {
		return nil
	}
	var files []string
	_ = filepath.WalkDir(checkout, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // A sandbox cannot read the directory either.
		}
		if fsutil.IsGitName(entry.Name()) {
			return pathutil.Skip(entry)
		}
		if info, err := entry.Info(); err == nil && hooks.Contains(info) {
			files = append(files, file)
		}
		return nil
	})
	return files
}

func hardLinkedHooks(repos []*gitsync.Repo) Inodes {
	var hooks Inodes
	for _, repo := range repos {
		entries, _ := os.ReadDir(filepath.Join(repo.CommonDir, "hooks")) // The directory need not exist.
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".sample" || !entry.Type().IsRegular() {
				continue
			}
			if info, err := entry.Info(); err == nil && fsutil.HasOtherNames(info) {
				hooks = append(hooks, info)
			}
		}
	}
	return hooks
}
