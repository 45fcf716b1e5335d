package transfer

import (
	"time"

	"parallel-cc/internal/tunnel"
)

// sameModTime reports whether a file system that was given a time, in Unix nanoseconds, could have stored it as stored.
func sameModTime(stored time.Time, given int64) bool {
	fileSystemPrecisions := []time.Duration{
		time.Nanosecond, 100 * time.Nanosecond, time.Microsecond, 10 * time.Millisecond, time.Second, 2 * time.Second,
	}
	for _, precision := range fileSystemPrecisions {
		if stored.Equal(time.Unix(0, given).Truncate(precision)) {
			return true
		}
	}
	return false
}

// wasTouched reports whether a command gave the file a different modification time from that in its manifest entry.
func (c Change) wasTouched(entry *Sent) bool {
	now, hasStamp := tunnel.ParseStamp(c.Stamp)
	if !hasStamp || entry.Kind == tunnel.Symlink || inDotGit(c.name()) {
		return false
	}
	before, hadStamp := tunnel.ParseStamp(entry.Stamp)
	if hadStamp && before.Modified == now.Modified {
		return false
	}
	if entry.Modified == 0 {
		// The host's time is unknown, so only the two stamps can show a difference.
		return hadStamp
	}
	return !sameModTime(time.Unix(0, now.Modified), entry.Modified)
}

// hostModTime returns the modification time to give the new file on the host. The sandbox's clock may be ahead of the
// host's, and a time in the future would confuse make. So such a time is kept only if it was set deliberately, which
// shows in its being later than the file's ctime in the sandbox.
func (c Change) hostModTime() time.Time {
	now := time.Now()
	stamp, hasStamp := tunnel.ParseStamp(c.Stamp)
	deliberate := hasStamp && stamp.Modified > stamp.Changed
	if c.Modified.After(now) && !deliberate {
		return now
	}
	return c.Modified
}
