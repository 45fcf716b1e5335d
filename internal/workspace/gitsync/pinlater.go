package gitsync

import (
	"context"
	"path/filepath"
	"time"

	"parallel-cc/internal/fsutil"
)

// How long a run goes without pins. Where its objects are retained its work is
// safe anyway, and the pins only keep git working inside after a `git gc`.
const (
	pinDelay         = time.Second
	retainedPinDelay = 30 * time.Second
)

// latePinFile, in Dir, holds the prefix of pins that the stored Repo does not name.
const latePinFile = "pinned"

// PinLater pins the baseline below prefix if the run goes on for a while, so
// that a short one never writes to the repository. Pin and Unpin cancel it.
func (r *Repo) PinLater(ctx context.Context, prefix string) {
	delay := pinDelay
	if r.isRetained {
		delay = retainedPinDelay
	}
	later := *r // the timer must share nothing with the run
	later.Pinned = prefix
	done := make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(done)
		// The record comes first, so that a kill leaves no pin that nobody knows of.
		if fsutil.WriteAtomic(filepath.Join(later.Dir, latePinFile), []byte(prefix), 0o600) == nil {
			later.Pin(ctx)
		}
	})
	r.cancelLatePin = func() {
		if !timer.Stop() {
			<-done
		}
	}
}

// settleLatePin ends PinLater, and takes over any pins that it has made.
func (r *Repo) settleLatePin() {
	if r.cancelLatePin != nil {
		r.cancelLatePin()
		r.cancelLatePin = nil
	}
	if r.Pinned == "" {
		r.Pinned = readIn(r.Dir, latePinFile)
	}
}
