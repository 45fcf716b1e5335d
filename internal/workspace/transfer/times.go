package transfer

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// TimeOnly reports whether nothing but the modification time changed. Such a
// change is applied if it can be, and is never a conflict.
func (c Change) TimeOnly() bool { return c.Old == c.New }

// WithoutTimeOnly returns the changes that there is something to show of.
func (c Changes) WithoutTimeOnly() Changes {
	return slices.DeleteFunc(slices.Clone(c), Change.TimeOnly)
}

// sameTime reports whether a file system that was given a time, in Unix nanoseconds, could have stored that one.
func sameTime(stored time.Time, given int64) bool {
	for _, precision := range []time.Duration{time.Nanosecond, 100 * time.Nanosecond, time.Microsecond, 10 * time.Millisecond, time.Second, 2 * time.Second} {
		if stored.Equal(time.Unix(0, given).Truncate(precision)) {
			return true
		}
	}
	return false
}

// touchedBy reports whether a command gave the file another time than the one it was sent with.
func (s *Sent) touchedBy(change *Change) bool {
	now, ok := tunnel.ParseStamp(change.Stamp)
	if !ok || s.Kind == tunnel.Symlink || fsutil.GitPrefix(string(change.Path)) != "" {
		return false
	}
	before, stamped := tunnel.ParseStamp(s.Stamp)
	if stamped && before.Modified == now.Modified {
		return false
	}
	if s.Modified == 0 {
		return stamped
	}
	return !sameTime(time.Unix(0, now.Modified), s.Modified)
}

// hostTime returns the time for the file on the host. The sandbox's clock may be
// ahead of ours, and a time in the future would confuse make, so that is kept
// only if it is in the sandbox's future too.
func (c Change) hostTime() time.Time {
	now := time.Now()
	stamp, stamped := tunnel.ParseStamp(c.Stamp)
	if c.Modified.After(now) && (!stamped || stamp.Modified <= stamp.Changed) {
		return now
	}
	return c.Modified
}

// addTouch plans a new time for a file that is otherwise as it should be. If it
// was touched on the host as well, the later time stays.
func (p planner) addTouch(change Change, found fs.FileInfo) {
	if found == nil || change.New.Kind == tunnel.Symlink || change.Modified.IsZero() {
		return
	}
	if found.ModTime().Before(change.Modified) || sameTime(found.ModTime(), change.Previous) {
		p.touches = append(p.touches, step{Change: change, found: found})
	}
}

func (p *Plan) applyTouches(t *tree) error {
	for _, s := range p.touches {
		dir, base, err := t.parent(string(s.Path), false)
		if err != nil || verify(dir, base, s.found) != nil {
			continue // it has just changed here, and so has a later time
		}
		err = dir.Chtimes(base, time.Time{}, s.hostTime())
		if errors.Is(err, fs.ErrPermission) { // only its owner may choose a time
			continue
		}
		if err != nil {
			return fmt.Errorf("set the time of %s: %w", s.Path, err)
		}
	}
	return nil
}
