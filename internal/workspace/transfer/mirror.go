package transfer

import (
	"io"
	"os"
	"path"

	"parallel-cc/internal/tunnel"
)

// Mirror applies the changes to a directory that only this program writes, so nothing can conflict. It creates only
// regular files and their parent directories, and so there is never a symbolic link to follow.
func (c Changes) Mirror(dir, dataFile string) error {
	data, err := os.Open(dataFile)
	if err != nil {
		return err
	}
	defer data.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, change := range c {
		if err := mirrorChange(root, change, data); err != nil {
			return err
		}
	}
	return nil
}

func mirrorChange(root *os.Root, change Change, data io.ReaderAt) error {
	if change.Old.isDir() && change.New.isDir() {
		return nil
	}
	name := change.name()
	if _, err := root.Lstat(name); err == nil {
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	}
	if change.New.Kind != tunnel.Regular {
		return nil
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	change.New.Mode = 0o600
	return createFile(root, name, step{Change: change}, data)
}
