package fsutil

import (
	"encoding/hex"

	"golang.org/x/sys/unix"
)

// IdentityOf returns the identity of the file at path, or the zero Identity if that cannot be determined.
func IdentityOf(path string) Identity {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return Identity{}
	}
	var filesystem unix.Statfs_t
	if err := unix.Statfs(path, &filesystem); err != nil {
		return Identity{}
	}
	switch uint32(filesystem.Type) {
	case unix.MSDOS_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC:
		// These file systems can assign new inode numbers each time they are mounted.
		return Identity{}
	case unix.OVERLAYFS_SUPER_MAGIC:
		// Copying a file up to the writable layer can change its handle.
		return Identity{Number: stat.Ino}
	}
	handle, _, err := unix.NameToHandleAt(unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	if err != nil {
		return Identity{Number: stat.Ino}
	}
	return Identity{Number: stat.Ino, Handle: hex.EncodeToString(handle.Bytes())}
}
