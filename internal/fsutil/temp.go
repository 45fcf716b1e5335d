package fsutil

import (
	"io/fs"
	"os"
	"path/filepath"
)

const tempPattern = ".tmp-*"

// createTemp makes a file that RemoveAbandoned leaves alone until release, or our death.
func createTemp(dir string) (temp *os.File, release func(), err error) {
	for {
		if temp, err = os.CreateTemp(dir, tempPattern); err != nil {
			return nil, nil, err
		}
		// Without a lock, as on some file systems, it cannot be taken for abandoned either.
		if release, _ = holdTemp(temp.Name(), true); Exists(temp.Name()) {
			return temp, release, nil
		}
		release() // it was removed before we held it
		_ = temp.Close()
	}
}

// RemoveAbandoned deletes what writers that were killed have left in the
// directories below root that match pattern.
func RemoveAbandoned(root, pattern string) {
	names, _ := fs.Glob(os.DirFS(root), filepath.ToSlash(filepath.Join(pattern, tempPattern)))
	for _, name := range names {
		if name = filepath.Join(root, name); IsRegular(name) {
			release, held := holdTemp(name, false)
			if held {
				_ = os.Remove(name) // the next sweep tries again
			}
			release()
		}
	}
}
