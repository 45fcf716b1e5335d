//go:build linux

package main

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

const archiveBuffer = 256 << 10

// pack writes source as a tar archive whose entries start with its base name.
// It returns the size of the archive. LINK/. is what the link leads to.
func pack(w io.Writer, source string) (int64, error) {
	top := filepath.Base(filepath.Clean(source))
	if resolved, err := filepath.EvalSymlinks(source); err == nil && strings.HasSuffix(source, "/.") {
		source = resolved
	}
	source = filepath.Clean(source)
	if _, err := os.Lstat(source); errors.Is(err, fs.ErrNotExist) {
		return 0, failure(tunnel.NotFound, source+": no such file in the sandbox")
	}
	return archived(w, func(archive *tar.Writer) error {
		return filepath.WalkDir(source, func(file string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			name, err := filepath.Rel(source, file)
			if err != nil {
				return err
			}
			return packEntry(archive, file, filepath.Join(top, name))
		})
	})
}

// fetch archives the files whose names it reads from pipe. One that has
// vanished is left out, for the host to notice.
func fetch(pipe io.ReadWriter, dir string) (int64, error) {
	names := bufio.NewReader(pipe)
	return archived(pipe, func(archive *tar.Writer) error {
		for {
			name, err := names.ReadString(0)
			if err != nil {
				return nil //nolint:nilerr // the end of the names
			}
			name = name[:len(name)-1]
			err = withParentAccess(dir, name, func() error { return packEntry(archive, filepath.Join(dir, name), name) })
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	})
}

// list writes an entry for all that is below a directory, parents first.
func list(w io.Writer, request tunnel.Transfer) (int64, error) {
	return buffered(w, func(w io.Writer) error {
		var visit func(prefix string) error
		visit = func(prefix string) error {
			dir := string(request.Path) + "/" + prefix
			entries, err := os.ReadDir(dir + ".")
			if errors.Is(err, fs.ErrPermission) {
				defer grant(dir, 0o500)()
				entries, err = os.ReadDir(dir + ".")
			}
			if prefix != "" && errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			for _, entry := range entries {
				name := tunnel.Raw(prefix + entry.Name())
				if err != nil || slices.Contains(request.Skip, name) {
					continue
				}
				if err = listEntry(w, dir, name, entry); err == nil && entry.IsDir() {
					err = visit(string(name) + "/")
				}
			}
			return err
		}
		return visit("")
	})
}

func listEntry(w io.Writer, dir string, name tunnel.Raw, entry fs.DirEntry) error {
	info, err := entry.Info()
	if errors.Is(err, fs.ErrNotExist) { // a command may still be at work
		return nil
	}
	if err != nil {
		return err
	}
	listed := tunnel.Entry{
		Path: name, Kind: tunnel.KindOf(info.Mode()), Mode: info.Mode().Perm(), Size: info.Size(),
		Stamp: stampOf(info), Created: creationTime(dir + entry.Name()),
	}
	return tunnel.WriteFrame(w, listed, tunnel.MaxFrame)
}

// creationTime returns Unix nanoseconds, or 0 if the file system does not say.
func creationTime(file string) int64 {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, file, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).UnixNano()
}

func stampOf(info fs.FileInfo) string {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return tunnel.Stamp{
		Inode: stat.Ino, Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), UID: int64(stat.Uid), GID: int64(stat.Gid),
	}.String()
}

func archived(w io.Writer, fill func(*tar.Writer) error) (int64, error) {
	return buffered(w, func(w io.Writer) error {
		archive := tar.NewWriter(w)
		if err := fill(archive); err != nil {
			return err
		}
		return archive.Close()
	})
}

// buffered returns how much write wrote.
func buffered(w io.Writer, write func(io.Writer) error) (int64, error) {
	counted := &countingWriter{w: w}
	buffer := bufio.NewWriterSize(counted, archiveBuffer)
	err := write(buffer)
	if err == nil {
		err = buffer.Flush()
	}
	return counted.n, err
}

func packEntry(archive *tar.Writer, file, name string) error {
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		header.Uid, header.Gid = int(stat.Uid), int(stat.Gid)
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		if header.Typeflag, header.Name = tar.TypeDir, name+"/"; info.Mode()&fs.ModeSticky != 0 {
			header.Mode |= syscall.S_ISVTX
		}
		return archive.WriteHeader(header)
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(file); err != nil {
			return err
		}
		return archive.WriteHeader(header)
	case 0:
		content, err := openGranting(file)
		if err != nil {
			return err
		}
		defer content.Close()
		if info, err = content.Stat(); err != nil { // git, for one, may have replaced it just now
			return err
		}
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
