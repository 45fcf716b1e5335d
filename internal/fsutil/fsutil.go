// Package fsutil holds the file operations that several packages need done
// the same careful way.
package fsutil

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// WriteAtomic replaces path so that a reader, or a crash, sees the old content
// or the new and nothing between.
func WriteAtomic(path string, content []byte, mode fs.FileMode) error {
	return write(path, whole(content), mode, (*os.File).Sync, os.Rename)
}

// WriteVolatile is WriteAtomic without the wait for the disk, for a file whose
// reader copes with finding it empty after a power cut.
func WriteVolatile(path string, content []byte, mode fs.FileMode) error {
	return write(path, whole(content), mode, func(*os.File) error { return nil }, os.Rename)
}

// WriteOnce is WriteAtomic that leaves an existing file alone. Replacing one
// would detach it from every sandbox that has it mounted.
func WriteOnce(path string, content []byte, mode fs.FileMode) error {
	return write(path, whole(content), mode, (*os.File).Sync, func(temp, path string) error {
		if err := os.Link(temp, path); err != nil && !errors.Is(err, fs.ErrExist) {
			return os.Rename(temp, path) // a file system without links
		}
		return os.Remove(temp)
	})
}

// WriteStream is WriteAtomic for content too large to hold.
func WriteStream(path string, mode fs.FileMode, fill func(io.Writer) error) error {
	return write(path, func(file io.Writer) error {
		buffered := bufio.NewWriterSize(file, 64<<10)
		return errors.Join(fill(buffered), buffered.Flush())
	}, mode, (*os.File).Sync, os.Rename)
}

func whole(content []byte) func(io.Writer) error {
	return func(file io.Writer) error {
		_, err := file.Write(content)
		return err
	}
}

func write(path string, fill func(io.Writer) error, mode fs.FileMode, flush func(*os.File) error, place func(temp, path string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, release, err := createTemp(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer release()
	if err = errors.Join(fill(temp), temp.Chmod(mode), flush(temp), temp.Close()); err == nil {
		err = place(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

// RemoveAll is os.RemoveAll that also gets through read-only directories, such
// as those of Go's module cache.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	// Through a Root, so that a link swapped in meanwhile leads nowhere outside.
	if root, err := os.OpenRoot(path); err == nil {
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = root.Chmod(name, 0o700)
			}
			return nil
		})
		_ = root.Close()
	}
	return os.RemoveAll(path)
}

// Resolve returns the absolute path of an existing file, without links.
func Resolve(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// Within returns path relative to dir, with forward slashes, and whether it
// is dir itself (".") or lies below it. Both paths must be resolved.
func Within(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	relative = filepath.ToSlash(relative)
	return relative, err == nil && relative != ".." && !strings.HasPrefix(relative, "../")
}

// Exists reports whether anything, a dangling link included, is at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsDir reports whether path leads to a directory.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsRegular reports whether path leads to a regular file, and so not to a pipe that would block.
func IsRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Scratch is a temporary file. Where the system allows, it has no name, and so a kill leaves nothing.
type Scratch struct{ *os.File }

// NewScratch makes one on the file system of dir.
func NewScratch(dir string) (Scratch, error) {
	file, err := os.CreateTemp(dir, ".scratch-")
	if err == nil {
		_ = os.Remove(file.Name())
	}
	return Scratch{file}, err
}

// Discard deletes the file.
func (s Scratch) Discard() { _, _ = s.Close(), os.Remove(s.Name()) }
