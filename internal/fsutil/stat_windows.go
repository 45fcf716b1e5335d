package fsutil

import "io/fs"

// SameOwner always returns true, because on Windows the engine's file sharing writes every file as the user.
func SameOwner(_, _ fs.FileInfo) bool { return true }

// HasOwnerAndInode always returns false, because a file on Windows has no numeric owner and no inode number.
func HasOwnerAndInode(_ fs.FileInfo, _, _ int64, _ uint64) bool { return false }

// CanWrite always returns true, because on Windows the only reliable check is to attempt the write.
func CanWrite(string) bool { return true }

// HasOtherNames always returns false, because a directory listing on Windows does not include link counts.
func HasOtherNames(fs.FileInfo) bool { return false }
