package session

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/gofrs/flock"

	"parallel-cc/internal/fsutil"
)

// Session is a session that this process owns, until Release or Remove.
type Session struct {
	Record
	Dir  Dir
	lock *flock.Flock
}

// Save stores the record.
func (s *Session) Save() error {
	content, err := json.Marshal(s.Record)
	if err != nil {
		return fmt.Errorf("record the session: %w", err)
	}
	// The record of a run that leaves no trace need not survive a power failure, which saves an fsync.
	write := fsutil.WriteVolatile
	if s.Logged {
		write = fsutil.WriteAtomic
	}
	if err := write(s.Dir.file(recordName), content, 0o600); err != nil {
		return fmt.Errorf("record the session: %w", err)
	}
	return nil
}

// MarkReady records that the sandbox has its files, so that other processes may use it. See Dir.IsStarting.
func (s *Session) MarkReady() error { return os.RemoveAll(s.Dir.file(startingName)) }

// MarkEnding records that the sandbox's changes are about to be collected for the last time. See Dir.IsEnding.
func (s *Session) MarkEnding() error { return s.Dir.createMarker(endingName) }

// Release gives up the ownership, and leaves the session's files. Calling it again, or after Remove, does nothing.
func (s *Session) Release() { _ = s.lock.Close() }

// Remove deletes the session's directory, and gives up the ownership.
func (s *Session) Remove() error {
	s.moveToHistory()
	s.cleanResultsDir()
	err := fsutil.RemoveAll(s.Dir.Path())
	s.Release()
	if err != nil {
		// Windows cannot delete the lock file while it is open.
		return fsutil.RemoveAll(s.Dir.Path())
	}
	return nil
}

// MoveAway ends the session as Remove does, but only moves its directory to path, for another process to delete.
// That is much quicker. If it cannot, it calls Remove.
func (s *Session) MoveAway(path string) error {
	s.moveToHistory()
	s.cleanResultsDir()
	if err := os.Rename(s.Dir.Path(), path); err != nil {
		return s.Remove()
	}
	s.Release()
	return nil
}

// moveToHistory keeps the record of a run that has a log. If the run was killed on request, or if the record cannot be
// kept, it deletes the log instead.
func (s *Session) moveToHistory() {
	if !fsutil.Exists(s.Dir.Log().file()) {
		return
	}
	history := s.Dir.state.History()
	if s.Dir.KillRequested() || history.add(s.Dir) != nil {
		_ = history.Delete(s.ID) // A log that cannot be deleted is no reason to keep the session.
	}
}
