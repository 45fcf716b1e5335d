//go:build unix && !linux

package fsutil

import "golang.org/x/sys/unix"

// IdentityOf returns the identity of the file at path, or the zero Identity if that cannot be determined.
func IdentityOf(path string) Identity {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return Identity{}
	}
	return Identity{Number: stat.Ino}
}
