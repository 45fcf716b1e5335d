package gitsync

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"parallel-cc/internal/fsutil"
)

// resolveFrom resolves the symbolic links in name, which may be relative to dir. It returns "" if name does not exist.
func resolveFrom(dir, name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	resolved, _ := fsutil.Resolve(name)
	return resolved
}

func sameFile(a, b string) bool {
	infoA, err := os.Stat(a)
	if err != nil {
		return false
	}
	infoB, err := os.Stat(b)
	return err == nil && os.SameFile(infoA, infoB)
}

// createExclusive creates a file that must not exist yet, which is how git takes a lock.
func createExclusive(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// copyToFile writes content to a file, and creates its parent directories.
func copyToFile(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// linkIfMissing creates a hard link, unless something exists at that path already.
func linkIfMissing(target, link string) error {
	if err := os.Link(target, link); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
