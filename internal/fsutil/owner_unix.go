//go:build unix

package fsutil

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// SameOwner reports whether one user owns both files.
func SameOwner(a, b fs.FileInfo) bool {
	statA, okA := a.Sys().(*syscall.Stat_t)
	statB, okB := b.Sys().(*syscall.Stat_t)
	return okA && okB && statA.Uid == statB.Uid
}

// Changed is when a file last changed, in a way that its writer cannot forge.
func Changed(path string, info fs.FileInfo) int64 {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return info.ModTime().UnixNano()
	}
	return stat.Ctim.Nano()
}

// CanWrite reports whether this user may make files in a directory.
func CanWrite(dir string) bool { return unix.Access(dir, unix.W_OK|unix.X_OK) == nil }

// HasOtherNames reports whether a file has more than one hard link.
func HasOtherNames(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}
