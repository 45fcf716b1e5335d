package workspace

import (
	"io/fs"
	"path"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/pathutil"
)

// addJujutsuDir selects the .jj of a repository that is colocated with jj. That directory tells git to ignore it, but
// jj cannot work without it.
func (s *selection) addJujutsuDir(repo *gitsync.Repo) {
	if !repo.IsColocatedWithJujutsu() {
		return
	}
	top := s.inspection.hostPath(path.Join(repo.Path, gitsync.JujutsuDir))
	_ = filepath.WalkDir(top, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // An unreadable directory is uploaded empty.
		}
		name, _ := fsutil.Within(s.inspection.Checkout, file)
		if !s.admit(name, entry.IsDir()) {
			return pathutil.Skip(entry)
		}
		s.add(name, entry.IsDir())
		return nil
	})
}
