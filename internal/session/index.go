package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// ErrBusy means that a session cannot be claimed, because its owner is alive.
var ErrBusy = errors.New("the session is in use")

// LockTestTime is long enough for another process's Dir.Alive, which holds the lock for a moment, to finish.
const LockTestTime = 100 * time.Millisecond

// Index creates, claims, lists and looks up the sessions of a state directory.
type Index struct{ state StateDir }

func (x Index) path() string { return x.state.join("sessions") }

// Begin creates a session with a new id, and makes this process its owner. The record's name must not be in use.
func (x Index) Begin(ctx context.Context, record Record) (*Session, error) {
	if err := x.state.Prepare(); err != nil {
		return nil, err
	}
	return x.begin(ctx, record, x.create)
}

// Adopt is like Begin, but takes over the session with the record's id, which a pool worker has just released.
func (x Index) Adopt(ctx context.Context, record Record) (*Session, error) {
	return x.begin(ctx, record, func() (*Session, error) { return x.ClaimWithin(ctx, record.ID, LockTestTime) })
}

func (x Index) begin(ctx context.Context, record Record, acquire func() (*Session, error)) (*Session, error) {
	if record.Name != "" && !record.UniqueName {
		// The lock is held until the record is saved, so that only one of several runs gets a name.
		unlock, err := fsutil.Lock(ctx, x.state.LockFile("names"))
		if err != nil {
			return nil, err
		}
		defer unlock()
		if err := x.checkNameIsFree(record.Name); err != nil {
			return nil, err
		}
	}
	session, err := acquire()
	if err != nil {
		return nil, fmt.Errorf("record the session: %w", err)
	}
	record.Version = RecordVersion
	record.ID = session.ID
	record.PID = os.Getpid()
	record.CreatedAt = time.Now().UTC()
	session.Record = record
	if err := session.Dir.createMarker(startingName); err != nil {
		return nil, errors.Join(fmt.Errorf("record the session: %w", err), session.Remove())
	}
	if err := session.Save(); err != nil {
		return nil, errors.Join(err, session.Remove())
	}
	return session, nil
}

// create makes a new directory and claims it. It retries with another id if a concurrent sweep, to which an unlocked
// directory looks like a leftover, claims the directory first.
func (x Index) create() (*Session, error) {
	// The limit is high because a busy sweep can take ten new directories in a row.
	const maxAttempts = 1000
	for attempt := 1; ; attempt++ {
		id := provider.NewID()
		if err := os.Mkdir(x.state.Session(id).Path(), 0o700); err != nil {
			return nil, err
		}
		session, err := x.Claim(id)
		swept := errors.Is(err, ErrBusy) || errors.Is(err, fs.ErrNotExist)
		if !swept || attempt == maxAttempts {
			return session, err
		}
	}
}

// Claim makes this process the owner of a session that has none. It fails with ErrBusy if the owner is alive, and
// with fs.ErrNotExist if there is no such session.
func (x Index) Claim(id provider.ID) (*Session, error) {
	if err := id.Validate(); err != nil {
		return nil, err
	}
	dir := x.state.Session(id)
	lock := flock.New(dir.file(ownerLockName))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, ErrBusy
	}
	// The previous owner may have deleted the file after this process opened it, and before the lock was granted.
	held, _ := lock.Stat()
	current, _ := os.Stat(lock.Path())
	if !os.SameFile(held, current) {
		_ = lock.Close()
		return nil, fs.ErrNotExist
	}
	return &Session{Record: dir.ReadRecord(), Dir: dir, lock: lock}, nil
}

// ClaimWithin is like Claim, but waits up to timeout for the session to become free.
func (x Index) ClaimWithin(ctx context.Context, id provider.ID, timeout time.Duration) (*Session, error) {
	const interval = 5 * time.Millisecond
	deadline := time.Now().Add(timeout)
	for {
		session, err := x.Claim(id)
		if !errors.Is(err, ErrBusy) || time.Now().After(deadline) || ctx.Err() != nil {
			return session, err
		}
		time.Sleep(interval)
	}
}
