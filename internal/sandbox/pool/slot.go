// Package pool hands a warm sandbox, which has never been used, from the pool worker that created it to the run that
// claims it. A pool worker is a background process that looks after the warm sandboxes for one set of settings.
//
// The worker listens on a Unix socket, and offers each run that connects a sandbox of its own. The run says what it
// needs, and the worker agrees or objects. If the sandbox's first stream is a Unix socket, the worker passes it to the
// run. Otherwise it relays that stream. Either way, the sandbox ends when either process does.
//
// A run that is offered nothing stays connected too, so that the worker can count it.
package pool

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

const (
	lockSuffix     = ".lock"
	finishedSuffix = ".finished"
)

// Slot is the place of the one pool worker for a combination of settings.
type Slot struct {
	Dir string
	// Key is a digest of the settings.
	Key string
}

func (s Slot) socketFile() string { return filepath.Join(s.Dir, s.Key) }

// lockFile returns the file that the slot's worker keeps locked.
func (s Slot) lockFile() string { return s.socketFile() + lockSuffix }

// Hello is the first thing that a run says to a worker.
type Hello struct {
	// Duration is how long a warm sandbox that is created from now on waits to be claimed.
	Duration time.Duration
}

// Offer describes a warm sandbox to the run that claims it.
type Offer struct {
	// None means that the worker has no sandbox for the run.
	None     bool
	Instance provider.Instance
	// Copy means that the sandbox expects a copy of the checkout. Remote means that it mounts no file of the host.
	Copy, Remote bool
	// Silence is set if the stream to the sandbox is provider.Leased.
	Silence time.Duration
	// Greeting is what the worker has read from that stream.
	Greeting []byte
	// PassesSocket means that the worker will pass the stream itself, and not relay it.
	PassesSocket bool
}

// FinishedSession returns the path in dir to which a run moves its session's files, for its worker to delete.
func FinishedSession(dir string, id provider.ID) string {
	return filepath.Join(dir, string(id)+finishedSuffix)
}

// RemoveAbandoned deletes what workers that have died have left in dir: their sockets, their lock files, and the files
// of finished sessions. It ignores failures, because the next prune tries again.
func RemoveAbandoned(dir string) {
	entries, _ := os.ReadDir(dir) // The directory does not exist until the first warm sandbox.
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), finishedSuffix) {
			_ = fsutil.RemoveAll(filepath.Join(dir, entry.Name()))
			continue
		}
		slot := Slot{Dir: dir, Key: strings.TrimSuffix(entry.Name(), lockSuffix)}
		unlock, err := fsutil.TryLock(slot.lockFile())
		if err != nil {
			continue
		}
		_ = os.Remove(slot.socketFile())
		_ = os.Remove(slot.lockFile())
		unlock()
	}
}
