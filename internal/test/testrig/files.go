package testrig

import (
	"os"
	"path/filepath"
	"testing"

	"parallel-cc/internal/fsutil"
)

// ModuleRoot returns the root directory of this module.
func ModuleRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	Must(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if fsutil.Exists(filepath.Join(dir, "go.mod")) {
			return dir
		}
	}
	t.Fatal("no go.mod above the working directory")
	return ""
}

// TempDir is like t.TempDir, but the path is short and free of symbolic links, and every user can enter it.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "pcc")
	Must(t, err)
	t.Cleanup(func() { Must(t, fsutil.RemoveAll(dir)) })
	Must(t, os.Chmod(dir, 0o755))
	resolved, err := fsutil.Resolve(dir)
	Must(t, err)
	return resolved
}

// Write writes a file, and creates its parent directories.
func Write(t testing.TB, path, content string) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(content), 0o644))
}

// Read returns a file's content.
func Read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	Must(t, err)
	return string(content)
}
