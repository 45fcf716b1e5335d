package fsutil

import (
	"io/fs"
	"os"
)

// ReadChangeStamp returns the stamp of the file at path. It does not follow a symbolic link.
func ReadChangeStamp(path string) (ChangeStamp, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return ChangeStamp{}, err
	}
	return ChangeStamp{Changed: info.ModTime().UnixNano()}, nil
}

// Changed returns a file's modification time in Unix nanoseconds, because Windows reports no ctime.
func Changed(_ string, info fs.FileInfo) int64 {
	return info.ModTime().UnixNano()
}
