package session

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"

	"parallel-cc/internal/secret"
)

// LogFiles are the files of a session's log. They are outside the session's directory, because they outlast it.
type LogFiles struct{ dir Dir }

// Log returns the files of the session's log.
func (d Dir) Log() LogFiles { return LogFiles{dir: d} }

func (f LogFiles) file() string { return f.dir.state.join("logs", string(f.dir.id)+".log") }

func (f LogFiles) olderFile() string { return f.file() + olderSuffix }

// lockFile returns the file on which every writer holds a shared lock, so that a reader can tell when all have ended.
func (f LogFiles) lockFile() string { return f.file() + ".lock" }

// Open opens the log for writing. masker may be nil if there are no secrets.
func (f LogFiles) Open(masker *secret.Masker) (*Log, error) {
	if err := os.MkdirAll(filepath.Dir(f.file()), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(f.lockFile())
	if err := lock.RLock(); err != nil {
		return nil, err
	}
	file := &rotatingFile{path: f.file()}
	if err := file.reopen(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	log := &Log{file: file, lock: lock, masker: cmp.Or(masker, &secret.Masker{}), beforeWrite: func() {}}
	log.main = log.NewStream()
	return log, nil
}

// Log writes a run's output with its secrets masked. Several processes may write the same log. A write never fails,
// because a full disk must not end the command; Err reports what was lost.
type Log struct {
	file        *rotatingFile
	lock        *flock.Flock
	masker      *secret.Masker
	beforeWrite func()
	main        io.Writer

	mu      sync.Mutex
	streams []*secret.Stream
}

// BeforeWrite sets a function that is called before any text is masked, and that may add secrets to the masker. It
// must be set before the first write.
func (l *Log) BeforeWrite(update func()) { l.beforeWrite = update }

// Write logs the output of a command whose stdout and stderr are merged.
func (l *Log) Write(p []byte) (int, error) { return l.main.Write(p) }

// NewStream returns a writer for one of a command's streams. Each stream needs its own writer, because a write to
// another stream may come between two parts of a secret.
func (l *Log) NewStream() io.Writer {
	stream := l.masker.Stream(l.file)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.streams = append(l.streams, stream)
	return streamWriter{log: l, stream: stream}
}

// Messages returns a writer for parallel-cc's own messages. Each write must be a whole message.
func (l *Log) Messages() io.Writer { return messageWriter{log: l} }

// Flush writes the text that the streams hold back as the possible start of a secret. Call it once a command has ended.
func (l *Log) Flush() {
	l.mu.Lock()
	streams := slices.Clone(l.streams)
	l.mu.Unlock()
	for _, stream := range streams {
		_ = stream.Flush() // A write to the file never fails.
	}
}

// Err returns the reason that some output is missing from the log, or nil if the log is complete.
func (l *Log) Err() error {
	l.Flush()
	return l.file.err()
}

// Close closes the log, which tells readers that this writer has finished.
func (l *Log) Close() error {
	l.Flush()
	return errors.Join(l.file.close(), l.lock.Close())
}

type streamWriter struct {
	log    *Log
	stream *secret.Stream
}

func (w streamWriter) Write(p []byte) (int, error) {
	w.log.beforeWrite()
	return w.stream.Write(p)
}

type messageWriter struct{ log *Log }

func (w messageWriter) Write(p []byte) (int, error) {
	w.log.beforeWrite()
	_, _ = w.log.file.Write([]byte(w.log.masker.Mask(string(p)))) // A write to the file never fails.
	return len(p), nil
}
