//go:build unix

package fsutil

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// SameOwner reports whether the same user owns both files.
func SameOwner(a, b fs.FileInfo) bool {
	statA, okA := a.Sys().(*syscall.Stat_t)
	statB, okB := b.Sys().(*syscall.Stat_t)
	return okA && okB && statA.Uid == statB.Uid
}

// HasOwnerAndInode reports whether a file has the given owner, group and inode number.
func HasOwnerAndInode(info fs.FileInfo, uid, gid int64, inode uint64) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int64(stat.Uid) == uid && int64(stat.Gid) == gid && stat.Ino == inode
}

// CanWrite reports whether the current user may create files in a directory.
func CanWrite(dir string) bool {
	return unix.Access(dir, unix.W_OK|unix.X_OK) == nil
}

// HasOtherNames reports whether a file has more than one hard link.
func HasOtherNames(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}
