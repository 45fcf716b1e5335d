package fsutil

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteAtomic replaces the file at path, creating its parent directories if needed. A concurrent reader, or a reader
// after a crash, sees either the old content or the new content in full.
func WriteAtomic(path string, content []byte, mode fs.FileMode) error {
	return atomicWrite{path: path, mode: mode}.run(writeBytes(content))
}

// WriteVolatile replaces a file like WriteAtomic, but does not wait for the content to reach the disk. Use it only if
// the file's readers can cope with finding it empty after a power failure.
func WriteVolatile(path string, content []byte, mode fs.FileMode) error {
	return atomicWrite{path: path, mode: mode, skipSync: true}.run(writeBytes(content))
}

// WriteOnce creates a file like WriteAtomic, but leaves an existing file alone. Replacing a file would detach it from
// every sandbox that has it mounted.
func WriteOnce(path string, content []byte, mode fs.FileMode) error {
	return atomicWrite{path: path, mode: mode, keepExisting: true}.run(writeBytes(content))
}

// WriteStream replaces a file like WriteAtomic, with whatever fill writes. It is for content that is too large to
// hold in memory.
func WriteStream(path string, mode fs.FileMode, fill func(io.Writer) error) error {
	return atomicWrite{path: path, mode: mode}.run(func(file io.Writer) error {
		buffered := bufio.NewWriterSize(file, 64<<10)
		return errors.Join(fill(buffered), buffered.Flush())
	})
}

func writeBytes(content []byte) func(io.Writer) error {
	return func(file io.Writer) error {
		_, err := file.Write(content)
		return err
	}
}

// atomicWrite writes a temporary file beside path, and then moves that file into place.
type atomicWrite struct {
	path         string
	mode         fs.FileMode
	skipSync     bool
	keepExisting bool
}

func (w atomicWrite) run(fill func(io.Writer) error) error {
	dir := filepath.Dir(w.path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp, unlock, err := createLockedTemp(dir)
	if err != nil {
		return err
	}
	defer unlock()

	// Every step runs even after a failure, so that the file is always closed.
	if err := errors.Join(fill(temp), temp.Chmod(w.mode), w.sync(temp), temp.Close()); err != nil {
		_ = os.Remove(temp.Name())
		return err
	}
	if err := w.moveIntoPlace(temp.Name()); err != nil {
		_ = os.Remove(temp.Name())
		return err
	}
	return nil
}

func (w atomicWrite) sync(temp *os.File) error {
	if w.skipSync {
		return nil
	}
	return temp.Sync()
}

func (w atomicWrite) moveIntoPlace(temp string) error {
	if !w.keepExisting {
		return os.Rename(temp, w.path)
	}
	// Unlike a rename, a hard link fails if the destination exists.
	if err := os.Link(temp, w.path); err != nil && !errors.Is(err, fs.ErrExist) {
		// The file system does not support hard links.
		return os.Rename(temp, w.path)
	}
	return os.Remove(temp)
}
