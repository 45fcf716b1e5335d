package session

import (
	"cmp"
	"os"
	"sync"
)

const (
	// maxLogFileSize is the size at which a log starts a new file. One older file is kept.
	maxLogFileSize = 5 << 20
	olderSuffix    = ".1"
)

// rotatingFile appends to a log file that other processes may append to and rotate as well.
type rotatingFile struct {
	path string

	mu       sync.Mutex
	file     *os.File
	firstErr error
}

// Write never fails. It keeps the first failure for err.
func (f *rotatingFile) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rotateFor(len(p))
	_, err := f.file.Write(p)
	f.firstErr = cmp.Or(f.firstErr, err)
	return len(p), nil
}

// rotateFor makes sure that the open file is the current one, and has room for size more bytes. If that fails, the
// next write fails too, and records the failure.
func (f *rotatingFile) rotateFor(size int) {
	opened, err := f.file.Stat()
	if err != nil {
		return // The log has been closed.
	}
	current, err := os.Stat(f.path)
	if err != nil {
		return // The log has been deleted, and must not be created again.
	}
	if current.Size()+int64(size) > maxLogFileSize {
		_ = f.file.Close() // Windows cannot rename a file that is open.
		_ = os.Rename(f.path, f.path+olderSuffix)
		_ = f.reopen()
		return
	}
	if !os.SameFile(opened, current) {
		_ = f.reopen()
	}
}

func (f *rotatingFile) reopen() error {
	_ = f.file.Close()
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	f.file = file
	return err
}

func (f *rotatingFile) err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.firstErr
}

func (f *rotatingFile) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.file.Close()
}
