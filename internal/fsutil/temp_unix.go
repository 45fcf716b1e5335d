//go:build unix

package fsutil

import (
	"os"

	"github.com/gofrs/flock"
)

// newTempLock returns a lock that opens the file read-only. The file may be a program, and a program cannot be executed
// while it is open for writing.
func newTempLock(path string) *flock.Flock {
	return flock.New(path, flock.SetFlag(os.O_RDONLY))
}

// lockTemp marks a temporary file as in use. A failure is harmless: on a file system without locks,
// removeTempIfAbandoned cannot lock the file either, and so leaves it alone.
func lockTemp(path string) (unlock func()) {
	lock := newTempLock(path)
	_ = lock.Lock()
	return func() { _ = lock.Close() }
}

// removeTempIfAbandoned removes a temporary file if no process holds its lock.
func removeTempIfAbandoned(path string) {
	lock := newTempLock(path)
	defer lock.Close()
	if locked, _ := lock.TryLock(); locked {
		_ = os.Remove(path)
	}
}
