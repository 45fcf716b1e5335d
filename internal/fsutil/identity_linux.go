package fsutil

import (
	"encoding/hex"

	"golang.org/x/sys/unix"
)

// IdentityOf returns the zero Identity for a path that leads nowhere.
func IdentityOf(path string) Identity {
	var stat unix.Stat_t
	var filesystem unix.Statfs_t
	if unix.Stat(path, &stat) != nil || unix.Statfs(path, &filesystem) != nil {
		return Identity{}
	}
	switch uint32(filesystem.Type) {
	case unix.MSDOS_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC:
		return Identity{} // these can number their files anew at each mount
	case unix.OVERLAYFS_SUPER_MAGIC:
		return Identity{Number: stat.Ino} // a copy-up can change the handle
	}
	handle, _, err := unix.NameToHandleAt(unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	if err != nil {
		return Identity{Number: stat.Ino}
	}
	return Identity{Number: stat.Ino, Handle: hex.EncodeToString(handle.Bytes())}
}
