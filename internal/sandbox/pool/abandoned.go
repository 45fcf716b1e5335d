package pool

import (
	"os"
	"strings"

	"parallel-cc/internal/fsutil"
)

// RemoveAbandoned deletes the socket and the lock file of each slot in dir that has no keeper.
func RemoveAbandoned(dir string) {
	entries, _ := os.ReadDir(dir) // absent until the first spare
	for _, entry := range entries {
		slot := Slot{Dir: dir, Key: strings.TrimSuffix(entry.Name(), lockSuffix)}
		unlock, err := fsutil.TryLock(slot.lockFile())
		if err != nil {
			continue
		}
		// The next prune tries again.
		_ = os.Remove(slot.socketFile())
		_ = os.Remove(slot.lockFile())
		unlock()
	}
}
