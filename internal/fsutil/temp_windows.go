package fsutil

import (
	"os"
	"time"
)

// lockTemp does nothing, because on Windows a lock would prevent the file from being renamed.
func lockTemp(string) (unlock func()) { return func() {} }

// removeTempIfAbandoned removes a temporary file that is over a minute old. Windows refuses to remove a file that its
// writer still has open, and the minimum age covers the moment between closing the file and renaming it.
func removeTempIfAbandoned(path string) {
	info, err := os.Stat(path)
	if err == nil && time.Since(info.ModTime()) > time.Minute {
		_ = os.Remove(path)
	}
}
