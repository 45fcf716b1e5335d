package agent

import (
	"bytes"
	"io"
	"sync/atomic"

	"parallel-cc/internal/terminal"
)

// maxEventSize bounds one line of the agent's output. Even an event with an image or a large file is far smaller.
const maxEventSize = 16 << 20

// Conclusion is the agent's own account of how it ended.
type Conclusion struct {
	Failed bool
	// Text is the agent's last message, or what went wrong.
	Text  string
	Turns int
}

// Transcript is a writer that takes the agent's stdout, and prints each event as readable text when it arrives. Nothing
// that the agent writes reaches the terminal as a control sequence. Only Conclusion is safe for concurrent use.
type Transcript struct {
	printer eventPrinter
	// line holds the start of an event whose newline has not arrived.
	line []byte
	// tooLong means that the current event has passed maxEventSize, and that its rest is being dropped.
	tooLong    bool
	conclusion atomic.Pointer[Conclusion]
}

// NewTranscript returns a Transcript that prints to out. The caller must call Flush after the last write.
func NewTranscript(out io.Writer, palette terminal.Palette) *Transcript {
	return &Transcript{printer: eventPrinter{out: out, palette: palette}}
}

// Conclusion returns nil until the agent has reported its end.
func (t *Transcript) Conclusion() *Conclusion { return t.conclusion.Load() }

// Write implements io.Writer. It never fails.
func (t *Transcript) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if len(t.line)+len(piece) > maxEventSize {
			t.tooLong = true
		}
		if !t.tooLong {
			t.line = append(t.line, piece...)
		}
		if bytes.HasSuffix(piece, []byte("\n")) {
			t.Flush()
		}
	}
	return len(p), nil
}

// Flush prints the current line, even if it has no newline.
func (t *Transcript) Flush() {
	if t.tooLong {
		t.printer.printNote("", "(a message from the agent is not shown because it is larger than 16 MiB)")
	} else {
		t.handleLine(t.line)
	}
	t.line = t.line[:0]
	t.tooLong = false
}

func (t *Transcript) handleLine(line []byte) {
	e, isEvent := parseEvent(line)
	if !isEvent {
		t.printer.print("", string(line))
		return
	}
	if !e.isResult() {
		t.printer.printEvent(e)
		return
	}
	conclusion := e.conclusion()
	t.printer.printConclusion(conclusion)
	t.conclusion.Store(&conclusion)
}
