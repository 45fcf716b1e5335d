package terminal

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// pollInterval is how often a Keyboard checks whether this process has moved to the foreground. Polling is needed
// because `fg` sends no signal to a job that is already running.
const pollInterval = 100 * time.Millisecond

// Keyboard reads from a terminal on stdin. It reads, and turns on raw mode, only while this process is in the
// terminal's foreground, so the kernel never stops a run in the background for using the terminal.
type Keyboard struct {
	file    *os.File
	fd      int
	wantRaw bool
	// inPipeline means that a later program in the shell pipeline, such as a pager, may also read the terminal.
	inPipeline    bool
	restoreOutput func()

	mu        sync.Mutex
	suspended bool
	raw       *rawMode // nil unless the terminal is in raw mode
}

// rawMode holds what is needed to take the terminal out of raw mode again.
type rawMode struct {
	original *term.State
	unlock   func()
}

// OpenKeyboard starts to use the terminal on streams.In, in raw mode if raw is set. The caller must call Close.
func OpenKeyboard(streams Streams, raw bool) *Keyboard {
	k := &Keyboard{
		file:          streams.In,
		fd:            descriptor(streams.In),
		wantRaw:       raw,
		inPipeline:    !raw && !IsTerminal(streams.Out),
		restoreOutput: func() {},
	}
	if raw {
		k.restoreOutput = enableEscapes(streams.Out)
	}
	k.acquire()
	return k
}

// acquire reports whether the terminal may be read now. If so, it also turns on raw mode if that is wanted.
func (k *Keyboard) acquire() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.suspended || !inForeground(k.fd) {
		return false
	}
	// A pager takes the terminal out of canonical mode, and from then on every key is meant for the pager.
	if k.inPipeline && !inCanonicalMode(k.fd) {
		return false
	}
	if !k.wantRaw || k.raw != nil {
		return true
	}
	// Another run in the same job may have made the terminal raw. Saving that as the mode to restore would leave the
	// terminal raw at the end.
	unlock, locked := tryLockRawMode()
	if !locked {
		return false
	}
	original, err := term.MakeRaw(k.fd)
	if err != nil {
		// The terminal can still be read in its present mode.
		unlock()
		return true
	}
	k.raw = &rawMode{original: original, unlock: unlock}
	return true
}

// Raw reports whether the terminal is in raw mode, in which keys such as Ctrl-C arrive as bytes and not as signals.
func (k *Keyboard) Raw() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.raw != nil
}

// Release restores the terminal's mode, and stops using the terminal until Resume is called.
func (k *Keyboard) Release() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.suspended = true
	k.leaveRawMode()
}

// Resume starts to use the terminal again after this process was stopped. It starts afresh, because meanwhile the shell
// may have changed the terminal's mode or moved this process to the background.
func (k *Keyboard) Resume() {
	k.mu.Lock()
	k.suspended = false
	k.leaveRawMode()
	k.mu.Unlock()
	k.acquire()
}

// Close restores the terminal for good.
func (k *Keyboard) Close() {
	k.Release()
	k.restoreOutput()
}

// leaveRawMode undoes raw mode, if it is on. The caller must hold k.mu.
func (k *Keyboard) leaveRawMode() {
	if k.raw == nil {
		return
	}
	if inForeground(k.fd) {
		_ = term.Restore(k.fd, k.raw.original)
	}
	k.raw.unlock()
	k.raw = nil
}

// Read waits for input that is meant for this process. It returns io.EOF only for a Ctrl-D, and never for a terminal
// that has hung up, because a command could then mistake part of its input for all of it.
func (k *Keyboard) Read(p []byte) (int, error) {
	for {
		if !k.acquire() {
			time.Sleep(pollInterval)
			continue
		}
		// This process may lose the terminal while it waits, so it has to check again before it reads.
		if !waitForInput(k.fd, pollInterval) || !k.acquire() {
			continue
		}
		n, err := k.file.Read(p)
		if n > 0 || k.isTypedEOF(err) {
			return n, err
		}
		time.Sleep(pollInterval)
	}
}

// isTypedEOF reports whether a read ended because of a Ctrl-D. In raw mode a Ctrl-D is an ordinary byte, and after a
// hang-up the descriptor no longer counts as a terminal.
func (k *Keyboard) isTypedEOF(err error) bool {
	return errors.Is(err, io.EOF) && !k.Raw() && term.IsTerminal(k.fd)
}
