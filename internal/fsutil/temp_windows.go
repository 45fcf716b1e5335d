package fsutil

import (
	"os"
	"time"
)

// holdTemp takes no lock, which would keep the file from being renamed. Windows
// does not delete one that is open, and its age covers the moment after that.
func holdTemp(name string, _ bool) (release func(), held bool) {
	info, err := os.Stat(name)
	return func() {}, err == nil && time.Since(info.ModTime()) > time.Minute
}
