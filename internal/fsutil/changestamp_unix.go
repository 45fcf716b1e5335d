//go:build unix

package fsutil

import "golang.org/x/sys/unix"

// ReadChangeStamp follows no link.
func ReadChangeStamp(path string) (ChangeStamp, error) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return ChangeStamp{Inode: stat.Ino, Changed: stat.Ctim.Nano()}, err
}
