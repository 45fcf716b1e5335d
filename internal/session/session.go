package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// Session is a run's directory, held by a file lock. The kernel releases the
// lock when its holder dies and not when it is stopped, so the lock alone
// tells whether a run is alive.
type Session struct {
	Record
	Dir   string
	store Store
	lock  *flock.Flock
}

// ErrBusy means that a session's owner is alive.
var ErrBusy = errors.New("the session is in use")

func (s Store) sessionsDir() string { return filepath.Join(s.Dir, "sessions") }

func (s Store) sessionDir(id provider.ID) string { return filepath.Join(s.sessionsDir(), string(id)) }

// Begin records a new run, whose name must be free, and holds it until Remove or Release.
func (s Store) Begin(ctx context.Context, record Record) (*Session, error) {
	if err := s.Prepare(); err != nil {
		return nil, err
	}
	return s.begin(ctx, record, s.create)
}

// Adopt is Begin in the directory of the record's ID, which a spare's keeper has just released.
func (s Store) Adopt(ctx context.Context, record Record) (*Session, error) {
	return s.begin(ctx, record, func() (*Session, error) { return s.ClaimWithin(ctx, record.ID, 100*time.Millisecond) })
}

func (s Store) begin(ctx context.Context, record Record, take func() (*Session, error)) (*Session, error) {
	if record.Name != "" && !record.OwnName {
		unlock, err := fsutil.Lock(ctx, s.LockFile("names"))
		if err != nil {
			return nil, err
		}
		defer unlock()
		if err := s.checkNameIsFree(record.Name); err != nil {
			return nil, err
		}
	}
	session, err := take()
	if err != nil {
		return nil, fmt.Errorf("record the session: %w", err)
	}
	record.Version, record.ID, record.PID, record.CreatedAt = RecordVersion, session.ID, os.Getpid(), time.Now().UTC()
	session.Record = record
	if err := session.markStarting(); err != nil {
		return nil, errors.Join(fmt.Errorf("record the session: %w", err), session.Remove())
	}
	if err := session.Save(); err != nil {
		return nil, errors.Join(err, session.Remove())
	}
	return session, nil
}

// createAttempts is high because a busy sweep can take ten new directories in a row.
const createAttempts = 1000

// create retries, because a sweep may take the directory before it is locked.
func (s Store) create() (session *Session, err error) {
	for range createAttempts {
		id := provider.NewID()
		if err := os.Mkdir(s.sessionDir(id), 0o700); err != nil {
			return nil, err
		}
		if session, err = s.Claim(id); !errors.Is(err, ErrBusy) && !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return session, err
}

// Claim takes over a session whose owner is dead. It fails with ErrBusy if the
// owner lives, and with fs.ErrNotExist if there is no such session.
func (s Store) Claim(id provider.ID) (*Session, error) {
	if err := id.Validate(); err != nil {
		return nil, err
	}
	session := &Session{Dir: s.sessionDir(id), store: s}
	session.lock = flock.New(filepath.Join(session.Dir, "lock"))
	locked, err := session.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, ErrBusy
	}
	// The last holder may have deleted the file between our open and our lock.
	held, _ := session.lock.Stat()
	current, _ := os.Stat(session.lock.Path())
	if !os.SameFile(held, current) {
		session.Release()
		return nil, fs.ErrNotExist
	}
	session.Record = s.Read(id)
	return session, nil
}

// ClaimWithin is Claim that waits for the owner to end, or for a look at the lock to pass.
func (s Store) ClaimWithin(ctx context.Context, id provider.ID, patience time.Duration) (*Session, error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		if session, err := s.Claim(id); !errors.Is(err, ErrBusy) || time.Now().After(deadline) || ctx.Err() != nil {
			return session, err
		}
	}
}

// Visit returns a session that is not held, and that must not be saved or removed.
func (s Store) Visit(record Record) *Session {
	return &Session{Record: record, Dir: s.sessionDir(record.ID), store: s}
}

// Alive reports whether a session's owner is.
func (s Store) Alive(id provider.ID) bool {
	return id.Validate() == nil && isLocked(filepath.Join(s.sessionDir(id), "lock"), (*flock.Flock).TryRLock)
}

// isLocked creates no file.
func isLocked(file string, try func(*flock.Flock) (bool, error)) bool {
	lock := flock.New(file, flock.SetFlag(os.O_RDWR))
	defer lock.Close()
	got, err := try(lock)
	return !got && err == nil
}

// List returns the ids of all sessions, alive or dead.
func (s Store) List() ([]provider.ID, error) { return listIDs(s.sessionsDir(), "") }

// Release gives the session up, and leaves its directory for a later sweep.
func (s *Session) Release() { _ = s.lock.Close() }

// Remove deletes the session's directory and gives it up. The record of a run
// with a log goes to the history, unless the run was condemned.
func (s *Session) Remove() error {
	if fsutil.Exists(s.store.logFile(s.ID)) && (s.store.Condemned(s.ID) || s.store.archive(s.ID) != nil) {
		_ = s.store.Forget(s.ID) // a log that stays is no reason to keep the rest
	}
	s.cleanResults()
	err := fsutil.RemoveAll(s.Dir)
	s.Release()
	if err != nil {
		err = fsutil.RemoveAll(s.Dir) // Windows cannot delete a file that is open
	}
	return err
}
