package fsutil

import (
	"io/fs"
	"os"
	"path/filepath"
)

// tempPattern matches the temporary files of atomic writes.
const tempPattern = ".tmp-*"

// createLockedTemp creates a temporary file in dir. The file does not count as abandoned until unlock is called or this
// process dies.
func createLockedTemp(dir string) (temp *os.File, unlock func(), err error) {
	for {
		temp, err := os.CreateTemp(dir, tempPattern)
		if err != nil {
			return nil, nil, err
		}
		unlock := lockTemp(temp.Name())
		if Exists(temp.Name()) {
			return temp, unlock, nil
		}
		// Another process removed the file as abandoned before it was locked.
		unlock()
		_ = temp.Close()
	}
}

// RemoveAbandoned deletes the temporary files of atomic writes whose process was killed. It looks in the directories
// below root that match the glob pattern. Failures are ignored, since the next call tries again.
func RemoveAbandoned(root, pattern string) {
	names, _ := fs.Glob(os.DirFS(root), filepath.ToSlash(filepath.Join(pattern, tempPattern)))
	for _, name := range names {
		file := filepath.Join(root, name)
		if IsRegular(file) {
			removeTempIfAbandoned(file)
		}
	}
}
