package fsutil

import "io/fs"

// SameOwner is true: on Windows, file sharing writes every file as the user.
func SameOwner(_, _ fs.FileInfo) bool { return true }

// Changed is when a file was last written.
func Changed(_ string, info fs.FileInfo) int64 { return info.ModTime().UnixNano() }

// CanWrite leaves it to the attempt, since only that is sure.
func CanWrite(string) bool { return true }

// HasOtherNames is false: a directory listing on Windows has no count of links.
func HasOtherNames(fs.FileInfo) bool { return false }
