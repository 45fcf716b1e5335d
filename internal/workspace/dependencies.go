package workspace

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/transfer"
)

// addDependencyDirs selects the directories of installed packages, such as node_modules, in the directories that are
// selected already. Without them, an install would start from nothing, and its result could not be applied over the
// host's packages: changed files would conflict, and the files of removed packages would stay.
func (s *selection) addDependencyDirs() {
	for _, dir := range append(slices.Collect(maps.Keys(s.names)), ".") {
		if dir != "." && !s.names[dir] {
			continue
		}
		entries, _ := os.ReadDir(s.inspection.hostPath(dir)) // An unreadable directory is uploaded empty.
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			if entry.IsDir() && pathutil.IsDependencyDir(s.inspection.hostPath(name)) && s.admit(name, true) {
				s.addDependencyDir(name)
			}
		}
	}
}

func (s *selection) addDependencyDir(top string) {
	_ = filepath.WalkDir(s.inspection.hostPath(top), func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // An unreadable directory is uploaded empty.
		}
		name, _ := fsutil.Within(s.inspection.Checkout, file)
		if !s.admitDependency(top, name, entry.IsDir()) {
			return pathutil.Skip(entry)
		}
		s.add(name, entry.IsDir())
		return nil
	})
}

// admitDependency is admit for a path in the dependency directory top. The files of a package are public, so names
// such as cert.pem do not make them secret.
func (s *selection) admitDependency(top, name string, isDir bool) bool {
	if path.Dir(name) == top {
		// The cache of a build tool may hold the values of secret variables, which were compiled into its output.
		isBuildCache := path.Base(name) == ".cache" || path.Base(name) == ".vite"
		return !isBuildCache && s.admit(name, isDir)
	}
	isEnvFile := pathutil.WithinAny(s.secrets.EnvFiles, name)
	return !isEnvFile && !s.isReserved(name) && !s.isExcluded(name, isDir) && !s.hide.Match(name, isDir)
}

// replaceDependencies makes Apply replace the files of installed packages, instead of writing into them. On the host
// such a file may be a hard link into a store, such as pnpm's, that other projects use too.
func replaceDependencies(r *Record, changes transfer.Changes) {
	for i, change := range changes {
		if change.Origin != "" && dependencyDirOf(r, string(change.Path)) != "" {
			changes[i].Origin = ""
		}
	}
}

// dependencyDirOf returns the outermost directory of installed packages above a path, or "" if there is none.
func dependencyDirOf(r *Record, name string) string {
	outermost := ""
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if pathutil.IsDependencyDir(r.hostPath(dir)) {
			outermost = dir
		}
	}
	return outermost
}
