// Package pathutil holds the path helpers that the workspace packages share.
package pathutil

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// Within reports whether the slash-separated name is dir or lies below dir. It ignores letter case, as the file
// system may.
func Within(dir, name string) bool {
	if len(name) < len(dir) || !strings.EqualFold(name[:len(dir)], dir) {
		return false
	}
	return len(name) == len(dir) || name[len(dir)] == '/'
}

// WithinAny reports whether name is Within at least one of dirs.
func WithinAny(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, name) })
}

// IsSymlinkFree reports whether an absolute path exists and has no symbolic link among its elements. Only such a path
// is safe to mount, because a mount follows links.
func IsSymlinkFree(file string) bool {
	resolved, err := fsutil.Resolve(file)
	return err == nil && resolved == file
}

// IsEmptyDir reports whether an absolute path is an empty directory that is not reached through a symbolic link.
func IsEmptyDir(dir string) bool {
	if !IsSymlinkFree(dir) {
		return false
	}
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}

// IsDependencyDir reports whether a directory holds packages that a package manager installed.
func IsDependencyDir(dir string) bool {
	name := filepath.Base(dir)
	if name == "node_modules" || name == "site-packages" {
		return true
	}
	return strings.Contains(name, "env") && fsutil.Exists(filepath.Join(dir, "pyvenv.cfg"))
}

// Skip returns the value with which a fs.WalkDirFunc skips entry and nothing else. For a file that is nil, because
// fs.SkipDir would skip the rest of the file's directory.
func Skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}
