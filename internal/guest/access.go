//go:build linux

package main

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
)

// grant gives the owner, who is our own user, access that the mode denies.
// The mode must be restored, or the host would take it for the command's change.
func grant(file string, access fs.FileMode) (restore func()) {
	info, err := os.Lstat(file)
	if err != nil || info.Mode()&access == access || os.Chmod(file, info.Mode()|access) != nil {
		return func() {}
	}
	return func() { _ = os.Chmod(file, info.Mode()) }
}

// withParentAccess calls do. If that is denied, it calls it again with full
// access to top and to each directory between top and name.
func withParentAccess(top, name string, do func() error) error {
	if err := do(); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	dir := top
	for element := range strings.SplitSeq(name, "/") {
		defer grant(dir, 0o700)()
		dir = path.Join(dir, element)
	}
	return do()
}

// openGranting opens a file for reading, whatever its mode.
func openGranting(file string) (*os.File, error) {
	content, err := os.Open(file)
	if !errors.Is(err, fs.ErrPermission) {
		return content, err
	}
	defer grant(file, 0o400)()
	return os.Open(file)
}
