package fsutil

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// ErrNotRegular is returned by OpenRegular for anything but a regular file, such as a symbolic link or a named pipe.
var ErrNotRegular = errors.New("not a regular file")

// OpenRegular opens a regular file that a sandbox may have replaced with something else. It refuses a symbolic link,
// and does not block on a named pipe.
func OpenRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s: %w", name, ErrNotRegular)
	}

	// The file can be replaced after the Lstat, so open it without blocking, and check what was really opened.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err = file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, nil, fmt.Errorf("%s: %w", name, ErrNotRegular)
	}
	return file, info, nil
}

// ReadRegular reads a file with the precautions of OpenRegular. It refuses a file that is larger than limit bytes.
func ReadRegular(root *os.Root, name string, limit int64) ([]byte, error) {
	file, info, err := OpenRegular(root, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() > limit {
		return nil, fmt.Errorf("%s has %d bytes, over the limit of %d", name, info.Size(), limit)
	}
	content := make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	return content, err
}
