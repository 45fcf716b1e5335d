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

	"parallel-cc/internal/tunnel"

	"golang.org/x/sys/unix"
)

// unpacker keeps the last directory open. Resolving each path afresh, and
// safely, would take longer than writing a small file.
type unpacker struct {
	root    *os.Root
	dir     *os.File
	dirName string
	buffer  []byte
}

// unpack extracts a tar archive into a directory. No entry can land outside it.
func unpack(r io.Reader, into tunnel.Transfer) error {
	dir := string(into.Path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	u := &unpacker{root: root, buffer: make([]byte, archiveBuffer)}
	defer func() { _, _ = root.Close(), u.dir.Close() }()

	archive := tar.NewReader(bufio.NewReaderSize(r, archiveBuffer))
	var directories []*tar.Header
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("read the archive: %w", err)
		}
		entry.Name = path.Clean(entry.Name)
		if into.KeepOwners {
			u.clear(entry)
		}
		if err = u.entry(entry, archive); err == nil && into.KeepOwners && entry.Typeflag != tar.TypeLink {
			err = root.Lchown(entry.Name, entry.Uid, entry.Gid)
		}
		if err != nil {
			return fmt.Errorf("unpack %s: %w", entry.Name, err)
		}
		if entry.Typeflag == tar.TypeDir {
			directories = append(directories, entry)
		}
	}
	// Last, and deepest first, since a directory may be read-only.
	for _, entry := range slices.Backward(directories) {
		mode := entry.FileInfo().Mode() & (fs.ModePerm | fs.ModeSticky)
		if err := errors.Join(root.Chtimes(entry.Name, entry.ModTime, entry.ModTime), root.Chmod(entry.Name, mode)); err != nil {
			return err
		}
	}
	return nil
}

// clear makes way for an entry that has become a directory, or has ceased to be one.
func (u *unpacker) clear(entry *tar.Header) {
	if old, err := u.root.Lstat(entry.Name); err == nil && old.IsDir() != (entry.Typeflag == tar.TypeDir) {
		_ = u.root.RemoveAll(entry.Name) // the entry then says what is wrong
	}
}

// remove deletes the files whose names it reads from pipe.
func remove(pipe io.Reader, dir string) error {
	for names := bufio.NewReader(pipe); ; {
		name, err := names.ReadString(0)
		if err != nil {
			return nil //nolint:nilerr // the end of the names
		}
		if err := os.RemoveAll(path.Join(dir, name[:len(name)-1])); err != nil {
			return err
		}
	}
}

func (u *unpacker) entry(entry *tar.Header, content io.Reader) error {
	switch entry.Typeflag {
	case tar.TypeXGlobalHeader:
		return nil
	case tar.TypeDir:
		return u.root.MkdirAll(entry.Name, 0o755)
	}
	if err := u.enter(path.Dir(entry.Name)); err != nil {
		return err
	}
	err := u.create(entry, content)
	if errors.Is(err, fs.ErrExist) { // replaced, not opened: the old entry may be a link
		if err = u.root.Remove(entry.Name); err == nil {
			err = u.create(entry, content)
		}
	}
	return err
}

func (u *unpacker) enter(name string) (err error) {
	if name == u.dirName {
		return nil
	}
	_ = u.dir.Close()
	if err = u.root.MkdirAll(name, 0o755); err == nil {
		u.dir, err = u.root.Open(name)
		u.dirName = name
	}
	return err
}

func (u *unpacker) create(entry *tar.Header, content io.Reader) error {
	switch entry.Typeflag {
	case tar.TypeSymlink:
		return u.root.Symlink(entry.Linkname, entry.Name)
	case tar.TypeLink:
		return u.root.Link(entry.Linkname, entry.Name)
	case tar.TypeReg:
		dir, name := int(u.dir.Fd()), path.Base(entry.Name)
		fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(fd), entry.Name)
		_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, u.buffer)
		when := unix.NsecToTimespec(entry.ModTime.UnixNano())
		return errors.Join(err, file.Chmod(entry.FileInfo().Mode().Perm()), file.Close(),
			unix.UtimesNanoAt(dir, name, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW))
	}
	return errors.New("only files, directories and links can be uploaded")
}
