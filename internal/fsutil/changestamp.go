package fsutil

import "time"

// ChangeStamp changes whenever a file does, or another takes its place.
type ChangeStamp struct {
	Inode uint64
	// Changed is as the function Changed returns it.
	Changed int64
}

// Since reports whether the file may have changed at or after a time.
func (s ChangeStamp) Since(when time.Time) bool {
	if s.Changed%int64(time.Second) == 0 { // the file system keeps only seconds
		when = when.Truncate(time.Second)
	}
	return s.Changed >= when.UnixNano()
}
