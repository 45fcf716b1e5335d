package session

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"parallel-cc/internal/provider"
)

// LogReader reads what a log holds, and can then follow what is added.
type LogReader struct {
	files LogFiles
	// file is the log's newest file as of the last read. It is nil until that file exists.
	file *os.File
}

// NewReader returns a reader of the log, which need not exist yet. The caller must close the reader.
func (f LogFiles) NewReader() *LogReader {
	// The newest file is opened before the older one is read, so that a rotation in between loses nothing.
	file, _ := os.Open(f.file())
	return &LogReader{files: f, file: file}
}

// ReadAll returns everything that the log holds.
func (r *LogReader) ReadAll() ([]byte, error) {
	var content []byte
	if older := r.files.olderFile(); !r.isReading(older) {
		content, _ = os.ReadFile(older) // A short log has no older file.
	}
	if r.file == nil {
		return content, nil
	}
	rest, err := io.ReadAll(r.file)
	return append(content, rest...), err
}

// Follow copies what is added to the log to out, until the session's owner and every writer have ended.
func (r *LogReader) Follow(ctx context.Context, out io.Writer) error {
	const interval = 30 * time.Millisecond
	for {
		// Both are tested before the copy, so that the copy includes everything that was written before them.
		ended := !r.files.dir.Alive() && !isLocked(r.files.lockFile())
		rotated := !r.isReading(r.files.file())
		if err := r.copyTo(out); err != nil {
			return err
		}
		if rotated {
			err := r.openNewest()
			if err == nil {
				continue
			}
			if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		if ended {
			return nil
		}
		if err := provider.Wait(ctx, interval); err != nil {
			return err
		}
	}
}

// Close releases the file.
func (r *LogReader) Close() { _ = r.file.Close() }

func (r *LogReader) copyTo(out io.Writer) error {
	if r.file == nil {
		return nil
	}
	// The wrapper makes io.Copy use plain reads and writes, which work for every kind of stdout.
	_, err := io.Copy(out, struct{ io.Reader }{r.file})
	return err
}

func (r *LogReader) openNewest() error {
	file, err := os.Open(r.files.file())
	if err != nil {
		return err
	}
	r.Close()
	r.file = file
	return nil
}

// isReading reports whether the open file is the one at path.
func (r *LogReader) isReading(path string) bool {
	opened, _ := r.file.Stat()
	current, _ := os.Stat(path)
	return os.SameFile(opened, current)
}
