package transfer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

func (t *tree) lstat(name string) (fs.FileInfo, error) {
	dir, base, err := t.parent(name)
	if err != nil {
		return nil, err
	}
	return dir.Lstat(base)
}

func (t *tree) exists(name string) bool {
	_, err := t.lstat(name)
	return err == nil
}

// openDir opens a directory as a file.
func (t *tree) openDir(name string) (*os.File, error) {
	dir, err := t.dir(name)
	if err != nil {
		return nil, err
	}
	return dir.Open(".")
}

// openRegular opens a regular file, given the result of its lstat. Unless the tree has existingAccess, it makes an
// unreadable file readable for as long as it takes to open the file.
func (t *tree) openRegular(name string, info fs.FileInfo) (*os.File, fs.FileInfo, error) {
	dir, base, err := t.parent(name)
	if err != nil {
		return nil, nil, err
	}
	file, opened, err := fsutil.OpenRegular(dir, base)
	if t.access == existingAccess || !errors.Is(err, fs.ErrPermission) {
		return file, opened, err
	}
	restoreMode := addPermissions(dir, base, info, ownerRead)
	defer restoreMode()
	// The earlier info is returned, because it has the file's real mode.
	file, _, err = fsutil.OpenRegular(dir, base)
	return file, info, err
}

// openContent returns a reader for a regular file's content, or for a symbolic link's target. Any other kind of file
// reads as empty.
func (t *tree) openContent(name string) (io.ReadCloser, fs.FileInfo, error) {
	dir, base, err := t.parent(name)
	if err != nil {
		return nil, nil, err
	}
	info, err := dir.Lstat(base)
	if err != nil {
		return nil, nil, err
	}
	switch tunnel.KindOf(info.Mode()) {
	case tunnel.Regular:
		return t.openRegular(name, info)
	case tunnel.Symlink:
		target, err := dir.Readlink(base)
		if err != nil {
			return nil, nil, err
		}
		return io.NopCloser(strings.NewReader(target)), info, nil
	default:
		return io.NopCloser(strings.NewReader("")), info, nil
	}
}

// hostFile is what is at a path on the host. The zero hostFile, whose info is nil, means that nothing is there.
type hostFile struct {
	State
	info fs.FileInfo
}

// inspect returns the file at name, including its hash.
func (t *tree) inspect(name string) (hostFile, error) {
	content, info, err := t.openContent(name)
	if isMissing(err) {
		return hostFile{}, nil
	}
	if err != nil {
		return hostFile{}, err
	}
	defer content.Close()

	file := hostFile{State: hostState(info), info: info}
	if file.Kind == "" {
		file.Kind = specialKind
	}
	if !file.hasContent() {
		return file, nil
	}
	file.Hash, _, err = copyAndHash(io.Discard, content, nil)
	if err != nil {
		return hostFile{}, err
	}
	return file, nil
}
