package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// RecordVersion is the format of session.json.
const RecordVersion = 1

// Record describes a run. It leaves out the command and its variables, which
// may hold secrets.
type Record struct {
	Version   int         `json:"version"`
	ID        provider.ID `json:"id"`
	Provider  string      `json:"provider"`
	Checkout  string      `json:"checkout"`
	PID       int         `json:"pid"`
	CreatedAt time.Time   `json:"createdAt"`
}

// Session is a run's directory, held by a file lock. The kernel releases the
// lock when its holder dies and not when it is stopped, so the lock alone
// tells whether a run is alive.
type Session struct {
	Record
	Dir  string
	lock *flock.Flock
}

// ErrBusy means that a session's owner is alive.
var ErrBusy = errors.New("the session is in use")

func (s Store) sessionsDir() string { return filepath.Join(s.Dir, "sessions") }

func (s Store) sessionDir(id provider.ID) string { return filepath.Join(s.sessionsDir(), string(id)) }

// Begin records a new run, and holds it until Remove or Release.
func (s Store) Begin(providerName, checkout string) (*Session, error) {
	if err := s.Prepare(); err != nil {
		return nil, err
	}
	session, err := s.create()
	if err != nil {
		return nil, fmt.Errorf("record the session: %w", err)
	}
	session.Record = Record{
		Version: RecordVersion, ID: session.ID, Provider: providerName,
		Checkout: checkout, PID: os.Getpid(), CreatedAt: time.Now().UTC(),
	}
	content, err := json.Marshal(session.Record)
	if err == nil {
		err = fsutil.WriteVolatile(filepath.Join(session.Dir, "session.json"), content, 0o600)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("record the session: %w", err), session.Remove())
	}
	return session, nil
}

// create retries, because a sweep may take the directory before it is locked.
func (s Store) create() (session *Session, err error) {
	for range 10 {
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
	session := &Session{Dir: s.sessionDir(id)}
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

// Alive reports whether a session's owner is.
func (s Store) Alive(id provider.ID) bool {
	dead, err := s.Claim(id)
	if err == nil {
		dead.Release()
	}
	return errors.Is(err, ErrBusy)
}

// Read returns a session's record. Of a missing or damaged one, only the ID is known.
func (s Store) Read(id provider.ID) Record {
	var record Record
	if content, err := os.ReadFile(filepath.Join(s.sessionDir(id), "session.json")); err == nil {
		_ = json.Unmarshal(content, &record)
	}
	record.ID = id
	return record
}

// List returns the ids of all sessions, alive or dead.
func (s Store) List() ([]provider.ID, error) {
	entries, err := os.ReadDir(s.sessionsDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []provider.ID
	for _, entry := range entries {
		if id := provider.ID(entry.Name()); id.Validate() == nil {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// Find returns the one session whose id starts with prefix.
func (s Store) Find(prefix string) (provider.ID, error) {
	ids, err := s.List()
	ids = slices.DeleteFunc(ids, func(id provider.ID) bool {
		return prefix == "" || !strings.HasPrefix(string(id), strings.ToLower(prefix))
	})
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0: // in the words of the TypeScript parallel-cc
		return "", hint.New("Session not found", "`parallel-cc sandbox prune` lists the runs whose work waits")
	case len(ids) > 1:
		return "", hint.New(fmt.Sprintf("%d sessions start with %q", len(ids), prefix), "give more of the id")
	}
	return ids[0], nil
}

// Release gives the session up, and leaves its directory for a later sweep.
func (s *Session) Release() { _ = s.lock.Close() }

// Remove deletes the session's directory and gives it up.
func (s *Session) Remove() error {
	err := fsutil.RemoveAll(s.Dir)
	s.Release()
	if err != nil {
		err = fsutil.RemoveAll(s.Dir) // Windows cannot delete a file that is open
	}
	return err
}
