//go:build unix

package fsutil

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// ReadChangeStamp returns the stamp of the file at path. It does not follow a symbolic link.
func ReadChangeStamp(path string) (ChangeStamp, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return ChangeStamp{}, err
	}
	return ChangeStamp{Inode: stat.Ino, Changed: stat.Ctim.Nano()}, nil
}

// Changed returns a file's ctime in Unix nanoseconds, which unlike the modification time cannot be forged by the
// file's writer. If the file cannot be examined any more, the result is the modification time in info.
func Changed(path string, info fs.FileInfo) int64 {
	stamp, err := ReadChangeStamp(path)
	if err != nil {
		return info.ModTime().UnixNano()
	}
	return stamp.Changed
}
