//go:build linux

package main

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
)

// grantAccess adds permission bits to a file that our own user owns, if it can. The caller must
// call restore, or the host would mistake the new mode for a change that the command made.
func grantAccess(file string, access fs.FileMode) (restore func()) {
	info, err := os.Lstat(file)
	if err != nil || info.Mode()&access == access {
		return func() {}
	}
	if err := os.Chmod(file, info.Mode()|access); err != nil {
		return func() {}
	}
	return func() { _ = os.Chmod(file, info.Mode()) }
}

// withParentAccess calls operation, which works on the path name below root. If permission is denied,
// it calls operation again with full access to root and to each directory between root and name.
func withParentAccess(root, name string, operation func() error) error {
	if err := operation(); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	dir := root
	for element := range strings.SplitSeq(name, "/") {
		restore := grantAccess(dir, 0o700)
		defer restore()
		dir = path.Join(dir, element)
	}
	return operation()
}

// openWithAccess opens a file of our own user for reading, whatever its mode.
func openWithAccess(name string) (*os.File, error) {
	file, err := os.Open(name)
	if !errors.Is(err, fs.ErrPermission) {
		return file, err
	}
	restore := grantAccess(name, 0o400)
	defer restore()
	return os.Open(name)
}
