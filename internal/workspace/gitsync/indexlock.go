package gitsync

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// lockPatience is how long another git may keep the host's index from us.
const lockPatience = 5 * time.Second

// indexLock is git's index.lock. It has a second name, of one session's, by
// which that session's next import knows a lock that a kill has left.
type indexLock struct {
	*os.File
	path, mark string
}

// lockIndex fails with fs.ErrExist if another git holds the lock.
func lockIndex(ctx context.Context, gitDir, session string) (l *indexLock, err error) {
	l = &indexLock{path: filepath.Join(gitDir, "index.lock"), mark: filepath.Join(gitDir, "index.parallel-cc-"+session)}
	if sameFile(l.path, l.mark) {
		_ = os.Remove(l.path)
	}
	_ = os.Remove(l.mark)
	if l.File, err = os.OpenFile(l.mark, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(20 * time.Millisecond) {
		if err = os.Link(l.mark, l.path); err != nil && !errors.Is(err, fs.ErrExist) { // a file system without links
			var plain *os.File
			if plain, err = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
				_, l.File = l.Close(), plain
			}
		}
		if err == nil {
			return l, nil
		}
		if !errors.Is(err, fs.ErrExist) || time.Now().After(deadline) || ctx.Err() != nil {
			_, _ = l.Close(), os.Remove(l.mark)
			return nil, err
		}
	}
}

// release leaves the index as it was.
func (l *indexLock) release() { _, _, _ = l.Close(), os.Remove(l.path), os.Remove(l.mark) }

// commit makes what was written the index.
func (l *indexLock) commit() error {
	defer os.Remove(l.mark)
	return errors.Join(l.Close(), os.Rename(l.path, filepath.Join(filepath.Dir(l.path), "index")))
}
