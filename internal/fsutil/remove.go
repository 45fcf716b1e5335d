package fsutil

import (
	"io/fs"
	"os"
)

// RemoveAll is like os.RemoveAll, but also removes read-only directories, such as those of Go's module cache.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); err != nil {
		makeDirsWritable(path)
		return os.RemoveAll(path)
	}
	return nil
}

// makeDirsWritable gives the owner full access to as many directories at or below path as it can.
func makeDirsWritable(path string) {
	// With an os.Root, a symbolic link that is swapped in during the walk cannot lead outside the tree.
	root, err := os.OpenRoot(path)
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700)
		}
		return nil
	})
}
