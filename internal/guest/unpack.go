//go:build linux

package main

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// unpack extracts a tar archive into a directory, which it creates if needed. No entry can escape that directory.
func unpack(r io.Reader, request tunnel.Transfer) error {
	dir := string(request.Path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	u := &unpacker{root: root, keepOwners: request.KeepOwners, buffer: make([]byte, transferBufferSize)}
	defer u.close()

	archive := tar.NewReader(bufio.NewReaderSize(r, transferBufferSize))
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return u.setDirectoryAttributes()
		}
		if err != nil {
			return fmt.Errorf("read the archive: %w", err)
		}
		entry.Name = path.Clean(entry.Name)
		if err := u.unpackEntry(entry, archive); err != nil {
			return fmt.Errorf("unpack %s: %w", entry.Name, err)
		}
	}
}

// unpacker writes the entries of one archive below root.
type unpacker struct {
	root       *os.Root
	keepOwners bool
	buffer     []byte
	// directories holds the directory entries, whose modes and times are set last.
	directories []*tar.Header
	// parent is the directory of the last file. It stays open, because resolving
	// each path safely from the root would take longer than writing a small file.
	parent     *os.File
	parentName string
}

func (u *unpacker) close() {
	_ = u.root.Close()
	_ = u.parent.Close()
}

func (u *unpacker) unpackEntry(entry *tar.Header, content io.Reader) error {
	if u.keepOwners {
		u.removeIfTypeDiffers(entry)
	}
	if err := u.createOrReplace(entry, content); err != nil {
		return err
	}
	// A hard link shares the owner of its target.
	if u.keepOwners && entry.Typeflag != tar.TypeLink {
		return u.root.Lchown(entry.Name, entry.Uid, entry.Gid)
	}
	return nil
}

// removeIfTypeDiffers removes a file where the entry is a directory, and a directory where it is not.
func (u *unpacker) removeIfTypeDiffers(entry *tar.Header) {
	existing, err := u.root.Lstat(entry.Name)
	if err == nil && existing.IsDir() != (entry.Typeflag == tar.TypeDir) {
		_ = u.root.RemoveAll(entry.Name) // If this fails, creating the entry reports the problem.
	}
}

func (u *unpacker) createOrReplace(entry *tar.Header, content io.Reader) error {
	switch entry.Typeflag {
	case tar.TypeXGlobalHeader:
		return nil
	case tar.TypeDir:
		u.directories = append(u.directories, entry)
		return u.root.MkdirAll(entry.Name, 0o755)
	}
	if err := u.openParent(path.Dir(entry.Name)); err != nil {
		return err
	}
	if err := u.create(entry, content); !errors.Is(err, fs.ErrExist) {
		return err
	}
	// An existing file is removed instead of overwritten, because it may be a link to another file.
	if err := u.root.Remove(entry.Name); err != nil {
		return err
	}
	return u.create(entry, content)
}

// openParent makes u.parent the directory with the given name, which it creates if needed.
func (u *unpacker) openParent(name string) error {
	if name == u.parentName {
		return nil
	}
	if err := u.root.MkdirAll(name, 0o755); err != nil {
		return err
	}
	parent, err := u.root.Open(name)
	if err != nil {
		return err
	}
	_ = u.parent.Close()
	u.parent = parent
	u.parentName = name
	return nil
}

// create creates a file or link. If the name exists, it fails with fs.ErrExist before it reads any content.
func (u *unpacker) create(entry *tar.Header, content io.Reader) error {
	switch entry.Typeflag {
	case tar.TypeSymlink:
		return u.root.Symlink(entry.Linkname, entry.Name)
	case tar.TypeLink:
		return u.root.Link(entry.Linkname, entry.Name)
	case tar.TypeReg:
		return u.createRegularFile(entry, content)
	default:
		return errors.New("only files, directories and links can be uploaded")
	}
}

func (u *unpacker) createRegularFile(entry *tar.Header, content io.Reader) error {
	parentFD := int(u.parent.Fd())
	name := path.Base(entry.Name)
	fd, err := unix.Openat(parentFD, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), entry.Name)
	// The wrapper hides the file's ReadFrom, which would allocate a new buffer for every file.
	_, copyErr := io.CopyBuffer(struct{ io.Writer }{file}, content, u.buffer)
	chmodErr := file.Chmod(entry.FileInfo().Mode().Perm())
	closeErr := file.Close()
	modified := unix.NsecToTimespec(entry.ModTime.UnixNano())
	timeErr := unix.UtimesNanoAt(parentFD, name, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW)
	return errors.Join(copyErr, chmodErr, closeErr, timeErr)
}

// setDirectoryAttributes sets the modes and times of the directories. It runs last
// and takes the deepest first, because a directory's mode may forbid changes below it.
func (u *unpacker) setDirectoryAttributes() error {
	for _, entry := range slices.Backward(u.directories) {
		timeErr := u.root.Chtimes(entry.Name, entry.ModTime, entry.ModTime)
		chmodErr := u.root.Chmod(entry.Name, entry.FileInfo().Mode()&(fs.ModePerm|fs.ModeSticky))
		if err := errors.Join(timeErr, chmodErr); err != nil {
			return err
		}
	}
	return nil
}
