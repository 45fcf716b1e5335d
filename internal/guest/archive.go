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
	"path/filepath"
	"slices"

	"parallel-cc/internal/tunnel"
)

const archiveBuffer = 256 << 10

// unpack extracts a tar archive into dir. No entry can land outside it.
func unpack(r io.Reader, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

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
		if err := unpackEntry(root, entry, archive); err != nil {
			return fmt.Errorf("unpack %s: %w", entry.Name, err)
		}
		if entry.Typeflag == tar.TypeDir {
			directories = append(directories, entry)
		}
	}
	// Last, and deepest first, since a directory may be read-only.
	for _, entry := range slices.Backward(directories) {
		if err := setAttributes(root, entry); err != nil {
			return err
		}
	}
	return nil
}

func unpackEntry(root *os.Root, entry *tar.Header, content io.Reader) error {
	if entry.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	if entry.Typeflag == tar.TypeDir {
		return root.MkdirAll(entry.Name, 0o755)
	}
	if err := root.MkdirAll(path.Dir(entry.Name), 0o755); err != nil {
		return err
	}
	// Replaced, not opened: the old entry may be a link.
	if err := root.Remove(entry.Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch entry.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(entry.Linkname, entry.Name)
	case tar.TypeLink:
		return root.Link(entry.Linkname, entry.Name)
	case tar.TypeReg:
		file, err := root.OpenFile(entry.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close(), setAttributes(root, entry))
	}
	return errors.New("only files, directories and links can be uploaded")
}

func setAttributes(root *os.Root, entry *tar.Header) error {
	return errors.Join(
		root.Chmod(entry.Name, entry.FileInfo().Mode().Perm()),
		root.Chtimes(entry.Name, entry.ModTime, entry.ModTime),
	)
}

// pack writes source as a tar archive whose entries start with its base name.
// It returns the size of the archive.
func pack(w io.Writer, source string) (int64, error) {
	source = filepath.Clean(source)
	if _, err := os.Lstat(source); errors.Is(err, fs.ErrNotExist) {
		return 0, failure(tunnel.NotFound, source+": no such file in the sandbox")
	}
	counted := &countingWriter{w: w}
	buffered := bufio.NewWriterSize(counted, archiveBuffer)
	archive := tar.NewWriter(buffered)
	err := filepath.WalkDir(source, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, err := filepath.Rel(filepath.Dir(source), file)
		if err != nil {
			return err
		}
		return packEntry(archive, file, name, entry)
	})
	if err == nil {
		err = errors.Join(archive.Close(), buffered.Flush())
	}
	return counted.n, err
}

func packEntry(archive *tar.Writer, file, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		return archive.WriteHeader(header)
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(file); err != nil {
			return err
		}
		return archive.WriteHeader(header)
	case 0:
		content, err := os.Open(file)
		if err != nil {
			return err
		}
		defer content.Close()
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err = io.CopyN(archive, content, header.Size)
		return err
	}
	return nil // sockets, pipes and devices mean nothing outside
}

type countingWriter struct {
	w io.Writer
	n int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.n += int64(n)
	return n, err
}
