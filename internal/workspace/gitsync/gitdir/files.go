// Package gitdir reads and writes the files of a git directory without running git.
//
// A sandbox can write anything into its git directory, and git would obey the configuration and the hooks there. So
// this package parses the files itself. Every parser limits the size and the number of what it reads, and no symbolic
// link can lead a read out of the directory.
package gitdir

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
)

// maxFileSize limits every file that is read into memory.
const maxFileSize = 256 << 20

// Files maps the names of files in a git directory to their content.
type Files map[string]string

// Write writes every file with WriteFile, and continues after an error.
func (f Files) Write(dir string) error {
	var errs []error
	for name, content := range f {
		errs = append(errs, WriteFile(dir, name, content))
	}
	return errors.Join(errs...)
}

// WriteFile writes a file below dir, and creates its parent directories. It follows symbolic links, so dir must be a
// directory that no sandbox has been able to write.
func WriteFile(dir, name, content string) error {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

// ReadFile returns the content of a regular file below dir, or "" if it cannot be read. It follows no link out of dir,
// because even a repository in the checkout may have been created by a sandbox.
func ReadFile(dir, name string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	content, _ := fsutil.ReadRegular(root, name, maxFileSize)
	return string(content)
}

// ReadLine is like ReadFile, but removes the final line break.
func ReadLine(dir, name string) string {
	return strings.TrimRight(ReadFile(dir, name), "\r\n")
}

// Walk calls visit for each regular file below dir, and follows no link that it finds there. It replaces fs.WalkDir,
// which refuses names that are not UTF-8.
func Walk(root *os.Root, dir string, visit func(name string) error) error {
	entries, err := readDir(root, dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := dir + "/" + entry.Name()
		switch {
		case entry.IsDir():
			err = Walk(root, name, visit)
		case entry.Type().IsRegular():
			err = visit(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readDir treats a missing directory as empty, because a git that is running may have just removed it.
func readDir(root *os.Root, dir string) ([]fs.DirEntry, error) {
	handle, err := root.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	return fs.ReadDir(handle.FS(), ".")
}

// isDir reports whether name is a directory and not a link to one.
func isDir(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	return err == nil && info.IsDir()
}

// A Visitor receives an open file. The content ends after size bytes, even if the file grows meanwhile.
type Visitor func(name string, content io.Reader, size int64) error

// VisitFile opens a regular file and passes it to visit. It skips a file that no longer exists: a git that is running
// removes temporary files and packs loose objects, and the loss of an object that is needed is detected later.
func VisitFile(root *os.Root, name string, visit Visitor) error {
	file, info, err := fsutil.OpenRegular(root, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	return visit(name, io.LimitReader(file, info.Size()), info.Size())
}

// VisitFiles calls VisitFile for each regular file below subdir of gitDir. It does nothing if subdir is missing or is a
// symbolic link.
func VisitFiles(gitDir, subdir string, visit Visitor) error {
	root, err := os.OpenRoot(gitDir)
	if err != nil {
		return err
	}
	defer root.Close()
	if !isDir(root, subdir) {
		return nil
	}
	return Walk(root, subdir, func(name string) error { return VisitFile(root, name, visit) })
}
