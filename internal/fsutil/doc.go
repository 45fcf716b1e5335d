// Package fsutil holds the file system operations that several packages share: atomic writes, file locks, path
// checks, safe reads of files that a sandbox controls, and the recognition of git directories.
package fsutil
