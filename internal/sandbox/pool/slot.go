// Package pool hands a warm sandbox, which has never been used, from the pool worker that created it to the run that
// claims it. A pool worker is a background process that looks after one warm sandbox.
//
// The worker listens on a Unix socket and accepts only one connection, which makes a claim atomic. The worker offers
// its sandbox, the run says what it needs, and the worker agrees or objects. The connection then carries the sandbox's
// first tunnel, so the sandbox ends when either process does.
package pool

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

const lockSuffix = ".lock"

// Slot is the place of the one warm sandbox for a combination of settings.
type Slot struct {
	Dir string
	// Key is a digest of the settings.
	Key string
}

func (s Slot) socketFile() string { return filepath.Join(s.Dir, s.Key) }

// lockFile returns the file that the slot's worker keeps locked.
func (s Slot) lockFile() string { return s.socketFile() + lockSuffix }

// Offer describes a warm sandbox to the run that claims it.
type Offer struct {
	Instance provider.Instance
	// Copy means that the sandbox expects a copy of the checkout. Remote means that it mounts no file of the host.
	Copy, Remote bool
	// Silence is set if the stream to the sandbox is provider.Leased.
	Silence time.Duration
}

// RemoveAbandoned deletes the socket and the lock file of each slot in dir whose worker has died. It ignores failures,
// because the next prune tries again.
func RemoveAbandoned(dir string) {
	entries, _ := os.ReadDir(dir) // The directory does not exist until the first warm sandbox.
	for _, entry := range entries {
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
