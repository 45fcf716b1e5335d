package gitsync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// indexLockTimeout is how long an import waits for another git to release the host's index.
	indexLockTimeout = 5 * time.Second
	// hookIndexLockTimeout replaces it if git started this process. That git may hold the lock, and waits in turn.
	hookIndexLockTimeout   = 200 * time.Millisecond
	indexLockRetryInterval = 20 * time.Millisecond
	// markerPrefix starts the name of an indexLock's marker.
	markerPrefix = "index.parallel-cc-"
)

// shortLabel returns the start of an import's label, which is the same for all imports of one session. A temporary file
// that is named after it can be recognized by the next import, if this one is killed.
func shortLabel(label string) string { return fmt.Sprintf("%.8s", label) }

// indexLock is git's index.lock. The file has a second hard link, the marker, which is named after the session. By that
// link the session's next import can tell a lock that a killed import left from the lock of a running git.
type indexLock struct {
	file         *os.File
	path, marker string
}

// lockIndex locks an index file. It fails with fs.ErrExist if another git holds the lock until indexLockTimeout
// passes or ctx ends.
func lockIndex(ctx context.Context, index, session string) (*indexLock, error) {
	l := &indexLock{
		path:   index + ".lock",
		marker: filepath.Join(filepath.Dir(index), markerPrefix+session),
	}
	l.removeAbandoned()
	var err error
	l.file, err = createExclusive(l.marker)
	if err != nil {
		return nil, err
	}
	if err := l.acquire(ctx); err != nil {
		_ = l.file.Close()
		_ = os.Remove(l.marker)
		return nil, err
	}
	return l, nil
}

// removeAbandoned removes the locks that killed imports have left: this session's, and any session's lock on an index
// that git made for one commit. No later import of that session would use such an index, and its lock would keep every
// later hook from staging anything. No other import can be running.
func (l *indexLock) removeAbandoned() {
	dir := filepath.Dir(l.path)
	entries, _ := os.ReadDir(dir)
	var markers, locks []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, markerPrefix):
			markers = append(markers, filepath.Join(dir, name))
		case strings.HasSuffix(name, ".lock"):
			locks = append(locks, filepath.Join(dir, name))
		}
	}
	for _, lock := range locks {
		isForOneCommit := isTemporaryIndex(strings.TrimSuffix(lock, ".lock"))
		for _, marker := range markers {
			if (marker == l.marker || isForOneCommit) && sameFile(lock, marker) {
				_ = os.Remove(lock)
				_ = os.Remove(marker)
			}
		}
	}
	_ = os.Remove(l.marker)
}

// acquire returns the error of the last attempt even if ctx has ended, so that the caller learns who was in the way.
func (l *indexLock) acquire(ctx context.Context) error {
	var lastErr error
	attempt := func() (struct{}, error) {
		lastErr = l.tryAcquire()
		if lastErr != nil && !errors.Is(lastErr, fs.ErrExist) {
			return struct{}{}, backoff.Permanent(lastErr)
		}
		return struct{}{}, lastErr
	}
	timeout := indexLockTimeout
	if startedByGit() {
		timeout = hookIndexLockTimeout
	}
	_, _ = backoff.Retry(ctx, attempt,
		backoff.WithBackOff(backoff.NewConstantBackOff(indexLockRetryInterval)),
		backoff.WithMaxElapsedTime(timeout))
	return lastErr
}

func (l *indexLock) tryAcquire() error {
	err := os.Link(l.marker, l.path)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// The file system has no hard links, so the lock has to be a separate file.
	file, err := createExclusive(l.path)
	if err != nil {
		return err
	}
	_ = l.file.Close()
	l.file = file
	return nil
}

// write writes the new index into the lock file.
func (l *indexLock) write(index indexFile) error {
	if _, err := l.file.Write(index.data); err != nil {
		return err
	}
	if err := l.file.Sync(); err != nil {
		return err
	}
	return os.Chtimes(l.path, index.modTime, index.modTime)
}

// commit replaces the index with what was written, which also releases the lock.
func (l *indexLock) commit() error {
	index := strings.TrimSuffix(l.path, ".lock")
	if hasEnded(index) {
		l.release()
		return errors.New("the git that started this run has ended, and its index is gone")
	}
	closeErr := l.file.Close()
	renameErr := os.Rename(l.path, index)
	_ = os.Remove(l.marker)
	return errors.Join(closeErr, renameErr)
}

// release leaves the index as it was.
func (l *indexLock) release() {
	_ = l.file.Close()
	_ = os.Remove(l.path)
	_ = os.Remove(l.marker)
}
