//go:build unix

package fsutil

import "golang.org/x/sys/unix"

// SameFileSystem reports whether two paths exist and are on the same file system.
func SameFileSystem(a, b string) bool {
	var statA, statB unix.Stat_t
	return unix.Stat(a, &statA) == nil && unix.Stat(b, &statB) == nil && statA.Dev == statB.Dev
}
