//go:build unix && !linux

package fsutil

import "golang.org/x/sys/unix"

// IdentityOf returns the zero Identity for a path that leads nowhere.
func IdentityOf(path string) Identity {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return Identity{}
	}
	return Identity{Number: stat.Ino}
}
