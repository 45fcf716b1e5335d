package session

import "parallel-cc/internal/fsutil"

// RemoveAbandoned deletes the files that a kill left half written. Those of a
// session go with it, and what a sandbox can write is not looked at.
func (s Store) RemoveAbandoned() {
	for _, dirs := range []string{".", "caches", "caches/*", "guests", "guests/*", "providers/*/*", "providers/*/support/*", "templates", "trust"} {
		fsutil.RemoveAbandoned(s.Dir, dirs)
	}
}
