package terminal

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// pollInterval is how often we look whether the terminal has become ours:
// `fg` sends no signal to a job that is already running.
const pollInterval = 100 * time.Millisecond

// Keyboard is a terminal on stdin. It is read, or made raw, only while we are
// in its foreground, so a run in the background is never stopped for it.
type Keyboard struct {
	file *os.File
	fd   int
	// shared is set when a later program of our pipeline may want the keys.
	shared bool

	mu       sync.Mutex
	wantRaw  bool
	released bool
	original *term.State // set while the terminal is raw
	unclaim  func()
	undoOut  func()
}

// OpenKeyboard takes the terminal on streams.In, until Release.
func OpenKeyboard(streams Streams, raw bool) *Keyboard {
	k := &Keyboard{file: streams.In, wantRaw: raw, shared: !raw && !IsTerminal(streams.Out), undoOut: func() {}}
	withFD(streams.In, func(fd int) { k.fd = fd })
	if raw {
		k.undoOut = enableEscapes(streams.Out)
	}
	k.acquire()
	return k
}

// acquire reports whether we may read now, and makes the terminal raw if due.
func (k *Keyboard) acquire() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	// A pager takes the terminal out of line mode, and every key is then its own.
	if k.released || !inForeground(k.fd) || (k.shared && !inLineMode(k.fd)) {
		return false
	}
	if k.wantRaw && k.original == nil {
		// Another run of this job may have it raw, which is no mode to restore.
		if k.unclaim = claim(); k.unclaim == nil {
			return false
		}
		if k.original, _ = term.MakeRaw(k.fd); k.original == nil {
			k.unclaim()
		}
	}
	return true
}

// Raw reports whether keys such as Ctrl-C now arrive as bytes, not signals.
func (k *Keyboard) Raw() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.original != nil
}

// Release restores the terminal, and leaves it alone until Resume.
func (k *Keyboard) Release() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.released = true
	k.restore()
}

// Close is Release for good.
func (k *Keyboard) Close() {
	k.Release()
	k.undoOut()
}

// Resume takes the terminal again after a stop, in which the shell may have
// changed its mode or moved us to the background.
func (k *Keyboard) Resume() {
	k.mu.Lock()
	k.released = false
	k.restore()
	k.mu.Unlock()
	k.acquire()
}

func (k *Keyboard) restore() {
	if k.original == nil {
		return
	}
	if inForeground(k.fd) {
		_ = term.Restore(k.fd, k.original)
	}
	k.unclaim()
	k.original = nil
}

// Read waits for keys that are meant for us. A terminal that has gone away
// never reads as ended, or a command could take half its input for the whole.
func (k *Keyboard) Read(p []byte) (int, error) {
	for {
		if !k.acquire() {
			time.Sleep(pollInterval)
			continue
		}
		if !waitForKeys(k.fd, pollInterval) || !k.acquire() {
			continue
		}
		n, err := k.file.Read(p)
		if n > 0 || (errors.Is(err, io.EOF) && !k.Raw() && term.IsTerminal(k.fd)) {
			return n, err
		}
		time.Sleep(pollInterval)
	}
}
