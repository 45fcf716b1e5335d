//go:build linux

package main

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// The limits on a store that is copied to the cache. A larger one would delay the first run for too long.
const (
	maxImportBytes = 512 << 20
	maxImportFiles = 50_000
)

// The contents of an import's marker, once the import has been decided.
const (
	importCopied   = "copied"
	importTooLarge = "too large"
)

var errStoreTooLarge = errors.New("the store is too large to copy")

// storeImport copies the downloads of an image to a store in the cache. It replaces no file there.
type storeImport struct {
	from, to string
	// names are the trees to copy, relative to from.
	names []string
}

// runOnce reports whether the cache has the downloads. The marker file remembers the answer for later runs, and its
// lock lets the runs that start together share the work.
func (i storeImport) runOnce(marker string) bool {
	if os.MkdirAll(filepath.Dir(marker), 0o755) != nil {
		return false
	}
	file, err := os.OpenFile(marker, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return false
	}
	defer file.Close()
	_ = unix.Flock(int(file.Fd()), unix.LOCK_EX) // Without the lock, the work is only done twice.
	buffer := make([]byte, len(importTooLarge))
	size, _ := file.ReadAt(buffer, 0)
	switch outcome := string(buffer[:size]); {
	case outcome == importTooLarge:
		return false
	case outcome == importCopied && i.isPresent():
		return true
	}
	if errors.Is(i.checkSize(), errStoreTooLarge) {
		_, _ = file.WriteAt([]byte(importTooLarge), 0)
		return false
	}
	if i.walk(i.copyEntry) != nil {
		return false
	}
	_, _ = file.WriteAt([]byte(importCopied), 0)
	return true
}

// isPresent notices a command such as `go clean -modcache`, which deletes the copy.
func (i storeImport) isPresent() bool {
	for _, name := range i.names {
		if _, err := os.Lstat(filepath.Join(i.to, name)); err != nil {
			return false
		}
	}
	return true
}

func (i storeImport) checkSize() error {
	var bytes, files int64
	return i.walk(func(_ string, info fs.FileInfo) error {
		files++
		if info.Mode().IsRegular() {
			bytes += info.Size()
		}
		if bytes > maxImportBytes || files > maxImportFiles {
			return errStoreTooLarge
		}
		return nil
	})
}

// walk calls visit with the relative name of each entry. It skips what the user cannot read, and so could not use in
// the image either.
func (i storeImport) walk(visit func(name string, info fs.FileInfo) error) error {
	for _, top := range i.names {
		err := fs.WalkDir(os.DirFS(i.from), top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return nil
			}
			info, err := entry.Info()
			if err != nil {
				return nil
			}
			return visit(name, info)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (i storeImport) copyEntry(name string, info fs.FileInfo) error {
	from := filepath.Join(i.from, name)
	to := filepath.Join(i.to, name)
	if _, err := os.Lstat(to); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	switch {
	case info.IsDir():
		return os.MkdirAll(to, 0o755)
	case info.Mode().IsRegular():
		return copyStoreFile(from, to, info)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(from)
		return cmp.Or(err, os.Symlink(target, to))
	}
	return nil
}

// copyStoreFile renames the copy into place, so that no tool can mistake a part of the file for the whole.
func copyStoreFile(from, to string, info fs.FileInfo) error {
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return err
	}
	defer source.Close()
	temp, err := os.CreateTemp(filepath.Dir(to), ".parallel-cc-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, copyErr := io.Copy(temp, source)
	chmodErr := temp.Chmod(info.Mode().Perm() | 0o600)
	closeErr := temp.Close()
	timeErr := os.Chtimes(temp.Name(), info.ModTime(), info.ModTime())
	if err := errors.Join(copyErr, chmodErr, closeErr, timeErr); err != nil {
		return err
	}
	return os.Rename(temp.Name(), to)
}
