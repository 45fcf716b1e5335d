package batch

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"

	"parallel-cc/internal/secret"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/terminal"
)

// maxPartialLine bounds the output that is held back until its newline arrives.
const maxPartialLine = 64 << 10

// outputWriter takes a task's stdout or stderr. It passes on whole lines, so that the lines of two tasks never mix.
type outputWriter struct {
	task   *task
	masker *secret.Masker
	// log masks the output, and writes it to the task's log file. It never fails a write.
	log *secret.Stream
	// shown is the stream on which the user sees the output. It is nil if the view is a table.
	shown *sharedStream

	mu      sync.Mutex
	partial []byte
}

func newOutputWriter(t *task, masker *secret.Masker, file *logFile, shown *sharedStream) *outputWriter {
	return &outputWriter{task: t, masker: masker, log: masker.Stream(file), shown: shown}
}

// Write implements io.Writer.
func (w *outputWriter) Write(p []byte) (int, error) {
	text, ready := w.buffer(p)
	if line := lastLine(text); line != "" {
		w.task.setLatestLine(line)
	}
	w.passOn(text[:ready])
	return len(p), nil
}

// buffer returns p behind the text that was held back, and the length that is ready to be passed on. It holds back the
// rest.
func (w *outputWriter) buffer(p []byte) (text []byte, ready int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.partial = append(w.partial, p...)
	text = w.partial
	ready = bytes.LastIndexByte(text, '\n') + 1
	if len(text)-ready > maxPartialLine {
		// The view adds a newline at the cut. Inside a secret, that would keep the batch's own log from masking it.
		ready = w.masker.Boundary(string(text))
	}
	w.partial = bytes.Clone(text[ready:])
	return text, ready
}

// flush passes on what was held back. It may be called while an abandoned command is still writing.
func (w *outputWriter) flush() {
	w.mu.Lock()
	text := w.partial
	w.partial = nil
	w.mu.Unlock()
	w.passOn(text)
	_ = w.log.Flush()
}

func (w *outputWriter) passOn(text []byte) {
	if len(text) == 0 {
		return
	}
	_, _ = w.log.Write(text)
	if w.shown != nil {
		w.shown.writeLines(w.task.id(), text)
	}
}

// lastLine returns the start of the last line that is not blank. A carriage return also ends a line, so that a progress
// bar shows its latest state.
func lastLine(text []byte) string {
	const maxLength = 1000
	text = bytes.TrimSpace(text)
	line := text[bytes.LastIndexAny(text, "\r\n")+1:]
	return string(line[:min(len(line), maxLength)])
}

// sharedStream is a stream to which all tasks write. It is safe for concurrent use.
type sharedStream struct {
	// escape is set for a terminal, where one task's control sequences could garble the lines of another.
	escape bool

	mu  sync.Mutex
	out io.Writer
}

// newSharedStream calls onClosed when the reader of a pipe has gone.
func newSharedStream(file *os.File, onClosed func()) *sharedStream {
	out := supervise.NewOutput(file, func(err error) {
		if supervise.IsClosedPipe(err) {
			onClosed()
		}
	})
	return &sharedStream{escape: terminal.IsTerminal(file), out: out}
}

// writeLines puts a task's id before each line of text, and ends the last line.
func (s *sharedStream) writeLines(id string, text []byte) {
	var prefixed []byte
	for line := range bytes.Lines(text) {
		line = bytes.TrimSuffix(line, []byte("\n"))
		if s.escape {
			line = bytes.TrimSuffix(line, []byte("\r"))
			line = []byte(terminal.Escape(terminal.WithoutColour(string(line))))
		}
		prefixed = fmt.Appendf(prefixed, "[%s] %s\n", id, line)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.out.Write(prefixed) // The task's log file has the text anyway.
}
