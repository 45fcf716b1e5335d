package fsutil

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Lock waits for an exclusive lock on path, which it creates. The kernel
// releases the lock if its holder dies.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// ErrLocked means that another holds a lock.
var ErrLocked = errors.New("it is locked")

// TryLock is Lock that fails with ErrLocked in place of waiting.
func TryLock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, ErrLocked)
	}
	return func() { _ = lock.Close() }, nil
}
