package session

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"parallel-cc/internal/fsutil"
)

// resultsNote is the file in a batch's session that names its output directory.
const resultsNote = "results"

func (s Store) resultsLock(dir string) string { return s.LockFile("results in " + dir) }

// LockResults keeps other batches out of an output directory, or fails with
// fsutil.ErrLocked. It waits a moment, since a sweep may be cleaning up there.
func (s Store) LockResults(dir string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), time.Second, fsutil.ErrLocked)
	defer cancel()
	return fsutil.Lock(ctx, s.resultsLock(dir))
}

// NoteResults records a batch's output directory, so that whoever removes its
// session after a kill also removes the half-written files there.
func (s *Session) NoteResults(dir string) error {
	return fsutil.WriteVolatile(filepath.Join(s.Dir, resultsNote), []byte(dir), 0o600)
}

func (s *Session) cleanResults() {
	dir, err := os.ReadFile(filepath.Join(s.Dir, resultsNote))
	if err != nil || len(dir) == 0 {
		return
	}
	unlock, err := fsutil.TryLock(s.store.resultsLock(string(dir)))
	if errors.Is(err, fsutil.ErrLocked) {
		return // the batch that is writing there cleans it first
	}
	if err == nil {
		defer unlock()
	}
	RemoveHalfWrittenResults(string(dir))
}

// RemoveHalfWrittenResults deletes the temporary files that a killed batch has
// left in its output directory. No batch may be writing there.
func RemoveHalfWrittenResults(dir string) {
	root, err := os.OpenRoot(dir) // so that no link leads out of it
	if err != nil {
		return
	}
	defer root.Close()
	// The directory may hold the user's own files too, so the names must match exactly.
	ownDir := regexp.MustCompile(`^(\.|task-\d+(/changed-files(/.*)?)?)$`)
	temporary := regexp.MustCompile(`^((task-\d+/)?\.tmp-\d+|task-\d+/changed-files/(.*/)?\.parallel-cc-[0-9a-f]{16})$`)
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && !ownDir.MatchString(name):
			return fs.SkipDir
		case !entry.IsDir() && temporary.MatchString(name):
			_ = root.Remove(name) // one that stays harms nothing
		}
		return nil
	})
}
