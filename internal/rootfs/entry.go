//go:build linux && (amd64 || arm64)

package rootfs

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
)

// createEntry creates a file in the parent directory, in place of any that has its name.
// It ignores the entry's owner and extended attributes, which include capabilities and the markers of overlayfs.
func (t *tree) createEntry(name string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return t.createDir(name, header)
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		return t.createFile(name, header, content)
	case tar.TypeSymlink:
		return t.createSymlink(name, header)
	case tar.TypeLink:
		return t.createHardLink(name, header)
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		return t.drop(name)
	}
	return invalidImageError("the entry has the unknown type %q", header.Typeflag)
}

// replacing calls create, and if the name is taken, removes that file and calls create again. An existing file is
// never written to, because it may be a symbolic link, or have other names whose content must stay.
func (t *tree) replacing(name string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := t.remove(name); err != nil {
		return err
	}
	return create()
}

func (t *tree) remove(name string) error {
	// If a link led to the parent directory, its target may have passed through the removed file.
	if t.parent.name != t.parent.path {
		t.parent.name = ""
	}
	return t.parent.RemoveAll(name)
}

// createDir keeps the content of an existing directory. The owner always gets full access, as root has in a container.
// Without it, a user other than root could neither unpack into the directory nor delete it.
func (t *tree) createDir(name string, header *tar.Header) error {
	if info, err := t.parent.Lstat(name); err != nil || !info.IsDir() {
		if err := t.replacing(name, func() error { return t.parent.Mkdir(name, 0o700) }); err != nil {
			return err
		}
	}
	mode := header.FileInfo().Mode()&(fs.ModePerm|fs.ModeSticky) | 0o700
	if err := t.parent.Chmod(name, mode); err != nil {
		return err
	}
	return t.parent.Chtimes(name, header.ModTime, header.ModTime)
}

// createFile drops the setuid and setgid bits, and lets the owner read the file.
func (t *tree) createFile(name string, header *tar.Header, content io.Reader) error {
	if err := t.fileBytes.spend(header.Size); err != nil {
		return err
	}
	var file *os.File
	err := t.replacing(name, func() (err error) {
		file, err = t.parent.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		return err
	})
	if err != nil {
		return err
	}
	defer file.Close()
	// Given the file itself, io.CopyBuffer would allocate another buffer for every file.
	if _, err := io.CopyBuffer(writerFunc(file.Write), content, t.buffer); err != nil {
		return err
	}
	if err := file.Chmod(header.FileInfo().Mode().Perm() | 0o400); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return t.parent.Chtimes(name, header.ModTime, header.ModTime)
}

// createSymlink keeps the target as it is, since the target is meant to be resolved inside the sandbox.
func (t *tree) createSymlink(name string, header *tar.Header) error {
	if err := t.replacing(name, func() error { return t.parent.Symlink(header.Linkname, name) }); err != nil {
		return err
	}
	return t.parent.setLinkTime(name, header.ModTime)
}

func (t *tree) createHardLink(name string, header *tar.Header) error {
	target, err := t.resolveLinkTarget(header.Linkname)
	if err == nil && target != t.parent.pathOf(name) {
		err = t.replacing(name, func() error { return t.top.Link(target, t.parent.pathOf(name)) })
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if t.dropped.has(target) {
		return t.drop(name)
	}
	return invalidImageError("it is a hard link to %.200q, which is not in the image", header.Linkname)
}

// resolveLinkTarget returns the path of a hard link's target, without symbolic links in its directories.
// If the target itself is a symbolic link, the hard link is one more name for that link.
func (t *tree) resolveLinkTarget(linkName string) (string, error) {
	target, err := cleanPath(linkName)
	if err != nil {
		return "", err
	}
	walk := resolver{top: t.top, followLinks: true}
	dir, err := walk.open(path.Dir(target))
	if err != nil {
		return "", err
	}
	defer dir.Close()
	return dir.pathOf(path.Base(target)), nil
}

// drop leaves an entry out. It still replaces the file that a lower layer has under its name.
func (t *tree) drop(name string) error {
	t.dropped.add(t.parent.pathOf(name))
	return t.remove(name)
}
