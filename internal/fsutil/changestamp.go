package fsutil

import "time"

// ChangeStamp is a value that changes whenever a file is modified or is replaced by another file.
type ChangeStamp struct {
	Inode uint64
	// Changed is the file's ctime, or on Windows its modification time, in Unix nanoseconds.
	Changed int64
}

// Since reports whether the file may have changed at or after the given time.
func (s ChangeStamp) Since(when time.Time) bool {
	// A time with no fraction suggests a file system that stores only whole seconds.
	if s.Changed%int64(time.Second) == 0 {
		when = when.Truncate(time.Second)
	}
	return s.Changed >= when.UnixNano()
}
