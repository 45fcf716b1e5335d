package fsutil

import "os"

// Exists reports whether anything is at path, even a dangling symbolic link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsDir reports whether path is a directory, or a symbolic link to a directory.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsRegular reports whether path is a regular file, or a symbolic link to a regular file. Callers use it to avoid
// opening a named pipe, which would block.
func IsRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
