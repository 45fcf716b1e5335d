package terminal

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

// Holder can keep messages off the screen for a while.
type Holder interface {
	// Hold keeps later messages back until Release, which shows them. Either may be called repeatedly.
	Hold()
	Release()
}

// screenModes is a set of the terminal modes which show that a program draws its own screen or input box.
type screenModes uint8

const (
	alternateScreen screenModes = 1 << iota
	hiddenCursor
	// Line editors turn bracketed paste on while they wait for input. So a shell has it on at its prompt, and off
	// while a command runs.
	bracketedPaste
)

const (
	escape = 0x1b
	// maxSequenceLength bounds the part of an escape sequence that is remembered between writes.
	maxSequenceLength = 64
)

// ScreenWatcher passes a command's output on to a terminal, and holds messages while that output shows that a
// full-screen program is running. A message would otherwise be drawn into the middle of that program's screen.
type ScreenWatcher struct {
	out    io.Writer
	holder Holder

	mu     sync.Mutex
	closed bool
	modes  screenModes
	// sequence is the escape sequence that has begun, and is empty outside one.
	sequence []byte
}

// NewScreenWatcher returns a watcher that writes to out. The caller must call Close.
func NewScreenWatcher(out io.Writer, holder Holder) *ScreenWatcher {
	return &ScreenWatcher{out: out, holder: holder}
}

// Write holds messages before a program's screen appears, and releases them only after that screen is gone.
func (w *ScreenWatcher) Write(p []byte) (int, error) {
	fullScreen := w.observe(p)
	n, err := w.out.Write(p)
	if !fullScreen {
		w.holder.Release()
	}
	return n, err
}

// Close releases the messages, even if the program has left the terminal as it was.
func (w *ScreenWatcher) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	w.holder.Release()
}

// observe reports whether a full-screen program has the terminal after output, and if so holds the messages.
func (w *ScreenWatcher) observe(output []byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(output) > 0 {
		if len(w.sequence) == 0 {
			start := bytes.IndexByte(output, escape)
			if start < 0 {
				break
			}
			output = output[start:]
		}
		w.advance(output[0])
		output = output[1:]
	}
	if w.closed || w.modes == 0 {
		return false
	}
	w.holder.Hold()
	return true
}

// advance adds a byte to the current escape sequence. It follows only a reset, which is ESC c, and
// the sequences that set private modes, which are ESC [ ? NUMBERS followed by h or l.
func (w *ScreenWatcher) advance(b byte) {
	const prefix = "\x1b[?"
	length := len(w.sequence)
	isParameter := length >= len(prefix) && (b == ';' || (b >= '0' && b <= '9'))
	switch {
	case b == escape:
		w.sequence = append(w.sequence[:0], b)
		return
	case length < len(prefix) && b == prefix[length], isParameter && length < maxSequenceLength:
		w.sequence = append(w.sequence, b)
		return
	case length == 1 && b == 'c':
		w.modes = 0
	case length > len(prefix) && (b == 'h' || b == 'l'):
		for number := range strings.SplitSeq(string(w.sequence[len(prefix):]), ";") {
			w.setMode(number, b == 'h')
		}
	}
	w.sequence = w.sequence[:0]
}

func (w *ScreenWatcher) setMode(number string, on bool) {
	var mode screenModes
	switch number {
	case "47", "1047", "1049":
		mode = alternateScreen
	case "2004":
		mode = bracketedPaste
	case "25": // This mode shows the cursor.
		mode = hiddenCursor
		on = !on
	}
	if on {
		w.modes |= mode
	} else {
		w.modes &^= mode
	}
}
