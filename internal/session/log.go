package session

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/secret"
)

// logPart is the size at which a log starts a new file. The one before is kept.
const logPart = 5 << 20

func (s Store) logFile(id provider.ID) string { return filepath.Join(s.Dir, "logs", string(id)+".log") }

// logFiles returns the older part first.
func (s Store) logFiles(id provider.ID) []string {
	return []string{s.logFile(id) + ".1", s.logFile(id)}
}

// logLock is held, shared, by all who may still write.
func (s Store) logLock(id provider.ID) string { return s.logFile(id) + ".lock" }

// Log takes a run's output. Several processes may write one. It never fails a
// write: a full disk must not end the command.
type Log struct {
	path string
	lock *flock.Flock

	masker *secret.Masker
	update func()
	main   io.Writer

	mu      sync.Mutex
	file    *os.File
	streams []*secret.Stream
	// failure is that of the first write which failed.
	failure error
}

// OpenLog opens a session's log. masker may be nil if there are no secrets.
func (s Store) OpenLog(id provider.ID, masker *secret.Masker) (l *Log, err error) {
	l = &Log{path: s.logFile(id), lock: flock.New(s.logLock(id)), masker: cmp.Or(masker, &secret.Masker{}), update: func() {}}
	l.main = l.NewStream()
	if err = os.MkdirAll(filepath.Dir(l.path), 0o700); err == nil {
		err = errors.Join(l.lock.RLock(), l.open())
	}
	return l, err
}

func (l *Log) open() (err error) {
	_ = l.file.Close()
	l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	return err
}

func (l *Log) append(p []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ours, closed := l.file.Stat()
	current, deleted := os.Stat(l.path)
	switch {
	case closed != nil || deleted != nil:
	case current.Size()+int64(len(p)) > logPart:
		_ = l.file.Close() // Windows cannot rename a file that is open
		_, _ = os.Rename(l.path, l.path+".1"), l.open()
	case !os.SameFile(ours, current):
		_ = l.open()
	}
	_, err := l.file.Write(p)
	l.failure = cmp.Or(l.failure, err)
}

// Err reports why a part of what was written is missing from the log, if any is.
func (l *Log) Err() error {
	l.Flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

// Close tells followers that this writer has finished.
func (l *Log) Close() error {
	l.Flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	return errors.Join(l.file.Close(), l.lock.Close())
}

// LogReader reads a log, and can then follow it.
type LogReader struct {
	store Store
	id    provider.ID
	file  *os.File // nil until there is one
}

// ReadLog returns all that is kept of a log. The reader must be closed.
func (s Store) ReadLog(id provider.ID) ([]byte, *LogReader, error) {
	r := &LogReader{store: s, id: id}
	r.file, _ = os.Open(s.logFile(id)) // first, so that a new part meanwhile loses nothing
	var content []byte
	if older := s.logFiles(id)[0]; !r.isAt(older) {
		content, _ = os.ReadFile(older)
	}
	if r.file == nil {
		return content, r, nil
	}
	rest, err := io.ReadAll(r.file)
	return append(content, rest...), r, err
}

func (r *LogReader) isAt(path string) bool {
	ours, _ := r.file.Stat()
	there, _ := os.Stat(path)
	return os.SameFile(ours, there)
}

// Follow copies what is added to the log, until nothing can be any more.
func (r *LogReader) Follow(ctx context.Context, out io.Writer) error {
	for {
		// These before the copy, which then has all that came before them.
		ended := !r.store.Alive(r.id) && !isLocked(r.store.logLock(r.id), (*flock.Flock).TryLock)
		replaced := !r.isAt(r.store.logFile(r.id))
		if r.file != nil {
			if _, err := io.Copy(out, struct{ io.Reader }{r.file}); err != nil {
				return err
			}
		}
		if replaced {
			if next, err := os.Open(r.store.logFile(r.id)); err == nil {
				_, r.file = r.file.Close(), next
				continue
			} else if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		if ended {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(30 * time.Millisecond):
		}
	}
}

// Close releases the file.
func (r *LogReader) Close() { _ = r.file.Close() }
