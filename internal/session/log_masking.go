package session

import (
	"io"
	"slices"

	"parallel-cc/internal/secret"
)

// Write takes the output of a command that has one stream.
func (l *Log) Write(p []byte) (int, error) { return l.main.Write(p) }

// NewStream returns a writer for one of a command's streams. Each has its own,
// since a write to another may come between two parts of a secret.
func (l *Log) NewStream() io.Writer {
	stream := l.masker.Stream(logFile{l})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.streams = append(l.streams, stream)
	return logStream{l, stream}
}

// Messages returns a writer that takes a whole message in each write.
func (l *Log) Messages() io.Writer { return logMessages{l} }

// Flush writes the ends that the streams hold back, once a command has ended.
func (l *Log) Flush() {
	l.mu.Lock()
	streams := slices.Clone(l.streams)
	l.mu.Unlock()
	for _, stream := range streams {
		_ = stream.Flush() // a log never fails a write
	}
}

// BeforeWrite has update called before anything is masked, so that it can add secrets. It must come before the first write.
func (l *Log) BeforeWrite(update func()) { l.update = update }

type logStream struct {
	log    *Log
	stream *secret.Stream
}

func (s logStream) Write(p []byte) (int, error) {
	s.log.update()
	return s.stream.Write(p)
}

type logMessages struct{ log *Log }

func (m logMessages) Write(p []byte) (int, error) {
	m.log.update()
	m.log.append([]byte(m.log.masker.Mask(string(p))))
	return len(p), nil
}

// logFile takes what is masked already.
type logFile struct{ log *Log }

func (f logFile) Write(p []byte) (int, error) {
	f.log.append(p)
	return len(p), nil
}
