//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/fsutil"
)

const lockPollInterval = 20 * time.Millisecond

type lockMode int

const (
	shared    lockMode = unix.LOCK_SH
	exclusive lockMode = unix.LOCK_EX
)

// fileLock is a lock that the kernel releases if its process dies. Unlike with fsutil.Lock, the holder of an exclusive
// lock may delete or move the file, and a missing directory is an error.
type fileLock struct {
	file *os.File
	once sync.Once
}

// tryLock locks the file at path, which it creates if needed. It returns fsutil.ErrLocked instead of waiting.
func tryLock(path string, mode lockMode) (*fileLock, error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		if err := unix.Flock(int(file.Fd()), int(mode)|unix.LOCK_NB); err != nil {
			_ = file.Close()
			if errors.Is(err, unix.EWOULDBLOCK) {
				return nil, fsutil.ErrLocked
			}
			return nil, &os.PathError{Op: "lock", Path: path, Err: err}
		}
		lock := &fileLock{file: file}
		if lock.isAt(path) {
			return lock, nil
		}
		// The previous holder deleted or moved the file after it was opened here.
		lock.release()
	}
}

// waitForLock is like tryLock, but waits. It calls onWait once if it has to.
func waitForLock(ctx context.Context, path string, mode lockMode, onWait func()) (*fileLock, error) {
	onWait = sync.OnceFunc(onWait)
	for {
		lock, err := tryLock(path, mode)
		if !errors.Is(err, fsutil.ErrLocked) {
			return lock, err
		}
		onWait()
		if err := pause(ctx, lockPollInterval); err != nil {
			return nil, err
		}
	}
}

func (l *fileLock) isAt(path string) bool {
	held, err := l.file.Stat()
	if err != nil {
		return false
	}
	current, err := os.Stat(path)
	return err == nil && os.SameFile(held, current)
}

// release may be called more than once.
func (l *fileLock) release() {
	l.once.Do(func() {
		// Closing alone would leave the lock with a child process that has been forked but has not yet called exec.
		_ = unix.Flock(int(l.file.Fd()), unix.LOCK_UN)
		_ = l.file.Close()
	})
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
