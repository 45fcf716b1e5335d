package fsutil

import (
	"os"
	"path/filepath"
	"strings"
)

// Resolve returns the absolute path of an existing file, with all symbolic links evaluated.
func Resolve(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// Within returns path relative to dir, with forward slashes, and reports whether path is dir itself (".") or lies
// below it. Both arguments are host paths, and must already be resolved.
func Within(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	if err != nil {
		return "", false
	}
	relative = filepath.ToSlash(relative)
	return relative, relative != ".." && !strings.HasPrefix(relative, "../")
}

// Below returns name relative to dir, and reports whether name is dir itself (".") or lies below it. Both arguments
// are clean, slash-separated paths, such as those in a sandbox or an archive.
func Below(dir, name string) (string, bool) {
	switch {
	case name == dir:
		return ".", true
	case dir == ".":
		return name, true
	case len(name) > len(dir) && name[len(dir)] == '/' && strings.HasPrefix(name, dir):
		return name[len(dir)+1:], true
	}
	return "", false
}

// IsPlainPath reports whether a slash-separated name is relative and clean. Such a name stays below any directory that
// it is joined to, unless a symbolic link leads it elsewhere.
func IsPlainPath(name string) bool {
	const maxPathLength = 4096
	if len(name) > maxPathLength || strings.ContainsRune(name, 0) {
		return false
	}
	if os.PathSeparator == '\\' && strings.Contains(name, `\`) {
		return false
	}
	for element := range strings.SplitSeq(name, "/") {
		if element == "" || element == "." || element == ".." {
			return false
		}
	}
	return filepath.IsLocal(name)
}
