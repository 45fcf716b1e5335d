//go:build linux

package main

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"parallel-cc/internal/tunnel"
)

// packTree writes source to w as a tar archive, and returns the archive's size. The names of the entries start
// with the base name of source. If source has the form LINK/., the archive holds what the link points to.
func packTree(w io.Writer, source string) (int64, error) {
	baseName := filepath.Base(filepath.Clean(source))
	if strings.HasSuffix(source, "/.") {
		if resolved, err := filepath.EvalSymlinks(source); err == nil {
			source = resolved
		}
	}
	source = filepath.Clean(source)
	if _, err := os.Lstat(source); errors.Is(err, fs.ErrNotExist) {
		return 0, failuref(tunnel.NotFound, "%s: no such file in the sandbox", source)
	}
	return writeArchive(w, func(archive *tar.Writer) error {
		return filepath.WalkDir(source, func(file string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			relative, err := filepath.Rel(source, file)
			if err != nil {
				return err
			}
			return packEntry(archive, file, filepath.Join(baseName, relative))
		})
	})
}

// packNamed writes the named files below dir to w as a tar archive, and returns the
// archive's size. It leaves out a file that no longer exists, which the host notices.
func packNamed(w io.Writer, names io.Reader, dir string) (int64, error) {
	return writeArchive(w, func(archive *tar.Writer) error {
		for name := range readNames(names) {
			err := withParentAccess(dir, name, func() error {
				return packEntry(archive, filepath.Join(dir, name), name)
			})
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
}

// writeArchive writes a tar archive with the entries that addEntries adds, and returns its size.
func writeArchive(w io.Writer, addEntries func(*tar.Writer) error) (int64, error) {
	return writeBuffered(w, func(w io.Writer) error {
		archive := tar.NewWriter(w)
		if err := addEntries(archive); err != nil {
			return err
		}
		return archive.Close()
	})
}

// packEntry adds one file, link or directory to the archive under name. It does not add a directory's content.
func packEntry(archive *tar.Writer, file, name string) error {
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		header.Uid = int(stat.Uid)
		header.Gid = int(stat.Gid)
	}
	switch tunnel.KindOf(info.Mode()) {
	case tunnel.Directory:
		header.Typeflag = tar.TypeDir
		header.Name += "/"
		if info.Mode()&fs.ModeSticky != 0 {
			header.Mode |= syscall.S_ISVTX
		}
		return archive.WriteHeader(header)
	case tunnel.Symlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(file)
		if err != nil {
			return err
		}
		return archive.WriteHeader(header)
	case tunnel.Regular:
		return packRegularFile(archive, file, header)
	default:
		return nil // Sockets, pipes and devices mean nothing outside the sandbox.
	}
}

func packRegularFile(archive *tar.Writer, file string, header *tar.Header) error {
	content, err := openWithAccess(file)
	if err != nil {
		return err
	}
	defer content.Close()
	// The size comes from the open file, because a program such as git may have just replaced the path.
	info, err := content.Stat()
	if err != nil {
		return err
	}
	header.Typeflag = tar.TypeReg
	header.Size = info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(archive, content, header.Size)
	return err
}
