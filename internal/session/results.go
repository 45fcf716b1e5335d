package session

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"time"

	"parallel-cc/internal/fsutil"
)

// resultsName is the file in a batch's session that holds the path of the batch's output directory.
const resultsName = "results"

// ResultsDir is the output directory of a batch. It belongs to the user, but the batch writes temporary files there.
type ResultsDir struct {
	path  string
	state StateDir
}

// Results returns the output directory at a resolved path.
func (s StateDir) Results(path string) ResultsDir { return ResultsDir{path: path, state: s} }

func (r ResultsDir) lockFile() string { return r.state.LockFile("results in " + r.path) }

// Lock keeps other batches out of the directory, or fails with fsutil.ErrLocked. It waits a moment first, because a
// sweep may be cleaning up there.
func (r ResultsDir) Lock() (unlock func(), err error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), time.Second, fsutil.ErrLocked)
	defer cancel()
	return fsutil.Lock(ctx, r.lockFile())
}

// RemoveTemporaryFiles deletes the half-written files of a batch that was killed. The caller must hold the lock.
func (r ResultsDir) RemoveTemporaryFiles() {
	root, err := os.OpenRoot(r.path) // A root keeps symbolic links from leading out of the directory.
	if err != nil {
		return
	}
	defer root.Close()
	// The directory may hold the user's own files too, so the names must match exactly.
	ownDir := regexp.MustCompile(`^(\.|task-\d+(/changed-files(/.*)?)?)$`)
	temporary := regexp.MustCompile(
		`^((task-\d+/)?\.tmp-\d+|task-\d+/changed-files/(.*/)?\.parallel-cc-[0-9a-f]{16})$`)
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if entry.IsDir() && !ownDir.MatchString(name) {
			return fs.SkipDir
		}
		if !entry.IsDir() && temporary.MatchString(name) {
			_ = root.Remove(name) // A temporary file that stays does no harm.
		}
		return nil
	})
}

// RecordResultsDir stores the path of a batch's output directory, so that the process which removes the session after
// a kill also removes the half-written files there.
func (s *Session) RecordResultsDir(path string) error {
	return fsutil.WriteVolatile(s.Dir.file(resultsName), []byte(path), 0o600)
}

// cleanResultsDir removes the half-written files from the output directory, if the session recorded one.
func (s *Session) cleanResultsDir() {
	path, err := os.ReadFile(s.Dir.file(resultsName))
	if err != nil || len(path) == 0 {
		return
	}
	results := s.Dir.state.Results(string(path))
	unlock, err := fsutil.TryLock(results.lockFile())
	if errors.Is(err, fsutil.ErrLocked) {
		return // The batch that holds the lock cleans the directory before it writes there.
	}
	if err == nil {
		defer unlock()
	}
	results.RemoveTemporaryFiles()
}
