//go:build unix

package fsutil

import (
	"os"

	"github.com/gofrs/flock"
)

// holdTemp opens the file only to read, since a program that is open for writing cannot be run.
func holdTemp(name string, wait bool) (release func(), held bool) {
	lock := flock.New(name, flock.SetFlag(os.O_RDONLY))
	if wait {
		held = lock.Lock() == nil
	} else {
		held, _ = lock.TryLock()
	}
	return func() { _ = lock.Close() }, held
}
