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
