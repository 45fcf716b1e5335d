package fsutil

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const lockPollInterval = 10 * time.Millisecond

// ErrLocked is returned by TryLock when the lock is already held.
var ErrLocked = errors.New("locked by another process")

// Lock waits for an exclusive lock on the file at path, creating the file and its parent directories if needed. The
// kernel releases the lock if the process that holds it dies.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	lock, err := newFileLock(path)
	if err != nil {
		return nil, err
	}
	if _, err := lock.TryLockContext(ctx, lockPollInterval); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// TryLock is like Lock, but returns ErrLocked instead of waiting.
func TryLock(path string) (unlock func(), err error) {
	lock, err := newFileLock(path)
	if err != nil {
		return nil, err
	}
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, ErrLocked
	}
	return func() { _ = lock.Close() }, nil
}

func newFileLock(path string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return flock.New(path), nil
}
