//go:build unix

package fsutil

import (
	"io/fs"
	"syscall"
)

// SameOwner reports whether one user owns both files.
func SameOwner(a, b fs.FileInfo) bool {
	statA, okA := a.Sys().(*syscall.Stat_t)
	statB, okB := b.Sys().(*syscall.Stat_t)
	return okA && okB && statA.Uid == statB.Uid
}
