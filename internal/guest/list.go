//go:build linux

package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// listTree writes a tunnel.Entry for every path below a directory, parents first. It returns the
// number of bytes written. A command may still be running, so it leaves out paths that disappear.
func listTree(w io.Writer, request tunnel.Transfer) (int64, error) {
	skip := make(map[string]bool, len(request.Skip))
	for _, name := range request.Skip {
		skip[string(name)] = true
	}
	return writeBuffered(w, func(w io.Writer) error {
		return lister{w: w, root: string(request.Path), skip: skip}.listDir("")
	})
}

type lister struct {
	w    io.Writer
	root string
	skip map[string]bool
}

// listDir lists a directory recursively. prefix is its relative path with a trailing slash, or "" for the root.
func (l lister) listDir(prefix string) error {
	dir := l.root + "/" + prefix
	// The dot makes ReadDir require search permission too, which is needed to stat the entries.
	entries, err := os.ReadDir(dir + ".")
	if errors.Is(err, fs.ErrPermission) {
		restore := grantAccess(dir, 0o500)
		defer restore()
		entries, err = os.ReadDir(dir + ".")
	}
	if prefix != "" && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := prefix + entry.Name()
		if l.skip[name] {
			continue
		}
		if err := l.writeEntry(name, entry); err != nil {
			return err
		}
		if !entry.IsDir() {
			continue
		}
		if err := l.listDir(name + "/"); err != nil {
			return err
		}
	}
	return nil
}

func (l lister) writeEntry(name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return tunnel.WriteFrame(l.w, tunnel.Entry{
		Path:    tunnel.Raw(name),
		Kind:    tunnel.KindOf(info.Mode()),
		Mode:    info.Mode().Perm(),
		Size:    info.Size(),
		Stamp:   stampOf(info),
		Created: creationTime(l.root + "/" + name),
	}, tunnel.MaxFrame)
}

// creationTime returns a file's birth time in Unix nanoseconds, or 0 if the file system does not record it.
func creationTime(file string) int64 {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, file, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).UnixNano()
}

// stampOf returns a file's tunnel.Stamp in its encoded form.
func stampOf(info fs.FileInfo) string {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return tunnel.Stamp{
		Inode:    stat.Ino,
		Size:     stat.Size,
		Modified: stat.Mtim.Nano(),
		Changed:  stat.Ctim.Nano(),
		UID:      int64(stat.Uid),
		GID:      int64(stat.Gid),
	}.String()
}
