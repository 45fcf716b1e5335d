package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"parallel-cc/internal/fsutil"
)

// obeyedFileTest returns a test for whether a file is, under another name, one that
// the host's git runs or obeys. An edit to a hard link would change that one too.
func (w *Workspace) obeyedFileTest() func(fs.FileInfo) bool {
	obeyed := sync.OnceValue(w.obeyedFiles)
	return func(info fs.FileInfo) bool {
		return slices.ContainsFunc(obeyed(), func(other fs.FileInfo) bool { return os.SameFile(info, other) })
	}
}

func (w *Workspace) obeyedFiles() []fs.FileInfo {
	tops := userGitFiles()
	for _, guard := range w.Guards {
		tops = append(tops, w.hostPath(guard.Path))
	}
	for _, repo := range w.Repos {
		for _, name := range fsutil.GitControlNames() {
			tops = append(tops, filepath.Join(repo.CommonDir, name), filepath.Join(repo.GitDir, name))
		}
	}
	var files []fs.FileInfo
	for _, top := range tops {
		resolved, err := fsutil.Resolve(top)
		if err != nil {
			continue
		}
		_ = filepath.WalkDir(resolved, func(file string, _ fs.DirEntry, _ error) error {
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				files = append(files, info)
			}
			return nil
		})
	}
	return files
}

// hardLinksToHooks returns the files of the checkout that are, under another name,
// hooks in a git directory. The checkout is searched only if a hook has a second name.
func (w *Workspace) hardLinksToHooks() (files []string) {
	linked := w.hooksWithOtherNames()
	if len(linked) == 0 {
		return nil
	}
	_ = filepath.WalkDir(w.Checkout, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // what we cannot read, the sandbox cannot
		}
		if fsutil.IsGitName(entry.Name()) {
			return skip(entry)
		}
		info, err := entry.Info()
		if err == nil && slices.ContainsFunc(linked, func(hook fs.FileInfo) bool { return os.SameFile(info, hook) }) {
			files = append(files, file)
		}
		return nil
	})
	return files
}

func (w *Workspace) hooksWithOtherNames() (hooks []fs.FileInfo) {
	for _, repo := range w.Repos {
		entries, _ := os.ReadDir(filepath.Join(repo.CommonDir, "hooks")) // it need not exist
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
