// Package protect detects and undoes changes to protected files. A protected file is a path in the checkout from which
// the host's git takes a program or its configuration, so a sandbox that wrote it could run code on the host.
package protect

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"parallel-cc/internal/fsutil"
)

// File is a protected file or directory. In a bind-mounted workspace it is mounted read-only where possible, and is
// compared with its fingerprint after each command. In a copied workspace, changes to it stay pending.
type File struct {
	// Path is relative to the checkout.
	Path string `json:"path"`
	// WatchOnly marks a file that everyday work edits. A change is reported, but is neither prevented nor undone.
	WatchOnly bool `json:"watchOnly,omitempty"`
	// Fingerprint is empty for a path that did not exist.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Files are the protected files of one checkout.
type Files []File

// Has reports whether the list has a file with exactly this path.
func (files Files) Has(name string) bool {
	return slices.ContainsFunc(files, func(f File) bool { return f.Path == name })
}

// Overlaps reports whether writing name could change a protected file outside the git directories. That includes a
// name above a protected file, because a symbolic link there could lead anywhere. Letter case is ignored, as on some
// file systems.
func (files Files) Overlaps(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(files, func(f File) bool {
		protected := strings.ToLower(f.Path)
		_, below := fsutil.Below(protected, name)
		_, above := fsutil.Below(name, protected)
		return (below || above) && fsutil.GitPrefix(f.Path) == ""
	})
}

// UpdateFingerprints accepts the current state of every file.
func (files Files) UpdateFingerprints(checkout string) {
	for i, f := range files {
		files[i].Fingerprint = Fingerprint(filepath.Join(checkout, f.Path))
	}
}

// Changed returns the files that no longer match their fingerprints.
func (files Files) Changed(checkout string) Files {
	var changed Files
	for _, f := range files {
		if Fingerprint(filepath.Join(checkout, f.Path)) != f.Fingerprint {
			changed = append(changed, f)
		}
	}
	return changed
}

// maxHashedBytes limits the content that one fingerprint reads. Past the limit, size and time stand in for content.
const maxHashedBytes = 64 << 20

// Fingerprint hashes the names, modes and content of the tree that a path resolves to. It returns "" if the path does
// not exist.
func Fingerprint(top string) string {
	if !fsutil.Exists(top) {
		return ""
	}
	hash := sha256.New()
	remaining := int64(maxHashedBytes)
	resolved, _ := fsutil.Resolve(top)
	_ = filepath.WalkDir(resolved, func(file string, _ fs.DirEntry, _ error) error {
		info, err := os.Lstat(file)
		if err != nil {
			return nil //nolint:nilerr // Leaving the file out changes the hash.
		}
		target, _ := os.Readlink(file)
		fmt.Fprintf(hash, "%q %q %v\n", file, target, info.Mode())
		if !info.Mode().IsRegular() {
			return nil
		}
		remaining -= info.Size()
		if remaining < 0 {
			fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
			return nil
		}
		hashContent(hash, file, info.Size())
		return nil
	})
	return hex.EncodeToString(hash.Sum(nil))
}

// hashContent ignores errors, because missing content changes the hash. It opens the file without blocking, in case
// the sandbox has just replaced the file with a pipe.
func hashContent(hash io.Writer, file string, size int64) {
	content, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer content.Close()
	_, _ = io.CopyN(hash, content, size)
}
