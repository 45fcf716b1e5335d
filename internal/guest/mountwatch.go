//go:build linux

package main

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"parallel-cc/internal/tunnel"
)

// mountPollInterval is how often the mounts are checked for changes that the kernel does not
// announce: a mount point that was renamed, or that was replaced on the host's side of a file share.
const mountPollInterval = 50 * time.Millisecond

// mountWatcher notices when a protective mount disappears. The kernel detaches a
// mount when the host deletes or replaces its mount point, which uncovers the host's file.
type mountWatcher struct {
	mu sync.Mutex
	// mountinfo is nil until there is something to watch.
	mountinfo *os.File
	watched   []watchedMount
	// lost is the path of the first mount that disappeared.
	lost string
}

type watchedMount struct {
	// path is the mount point as the host named it.
	path string
	// resolved is the mount point as the mount table names it.
	resolved     string
	mayBeDeleted bool
}

func newWatchedMount(mount tunnel.WatchedMount) watchedMount {
	path := string(mount.Path)
	return watchedMount{path: path, resolved: resolveParent(path), mayBeDeleted: mount.MayBeDeleted}
}

// resolveParent resolves the symbolic links in all but the last element of path.
func resolveParent(path string) string {
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return path // The workload runs as our user, so it cannot reach the path either.
	}
	return filepath.Join(dir, filepath.Base(path))
}

// isSafe reports whether the mount is in place, or is not needed because its path was deleted.
func (m watchedMount) isSafe(table tunnel.MountTable) bool {
	if table.Has(m.resolved) {
		return true
	}
	_, err := os.Lstat(m.resolved)
	return m.mayBeDeleted && errors.Is(err, fs.ErrNotExist)
}

// open opens the mount table if it is not open yet, and reports whether this call opened it.
func (w *mountWatcher) open() (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.mountinfo != nil {
		return false, nil
	}
	file, err := os.Open("/proc/self/mountinfo")
	if err != nil {
		return false, err
	}
	w.mountinfo = file
	return true, nil
}

// add watches the mounts that are in place, and returns the indexes of the others.
func (w *mountWatcher) add(mounts []watchedMount) (missing []int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	table, err := w.readTable(mounts)
	if err != nil {
		return nil, err
	}
	for i, mount := range mounts {
		if !table.Has(mount.resolved) {
			missing = append(missing, i)
		} else if !slices.Contains(w.watched, mount) {
			w.watched = append(w.watched, mount)
		}
	}
	return missing, nil
}

// readTable reads the mount table. It first looks up each of the mounts, because only a lookup makes
// the kernel notice that a file share has replaced a mount point. The caller must hold the lock.
func (w *mountWatcher) readTable(mounts []watchedMount) (tunnel.MountTable, error) {
	for _, mount := range mounts {
		_, _ = os.Lstat(mount.resolved)
	}
	content, err := io.ReadAll(io.NewSectionReader(w.mountinfo, 0, math.MaxInt64))
	return tunnel.ParseMountTable(string(content)), err
}

// waitForLoss returns once a watched mount has disappeared.
func (w *mountWatcher) waitForLoss() {
	for !w.detectLoss() {
		w.waitForChange()
	}
}

// waitForChange returns when the mount table changes, or after mountPollInterval. It waits
// in the runtime's poller, so that it takes no thread from the sandbox's process limit.
func (w *mountWatcher) waitForChange() {
	conn, err := w.mountinfo.SyscallConn()
	if err != nil {
		time.Sleep(mountPollInterval)
		return
	}
	if err := w.mountinfo.SetReadDeadline(time.Now().Add(mountPollInterval)); err != nil {
		time.Sleep(mountPollInterval) // Under gVisor, the file cannot be polled.
		return
	}
	// Read calls the function at once, and again after each event. Returning false the first time makes it wait.
	calls := 0
	_ = conn.Read(func(uintptr) bool {
		calls++
		return calls > 1
	})
	_ = w.mountinfo.SetReadDeadline(time.Time{})
}

// detectLoss records the first watched mount that is gone, and reports whether there is one.
func (w *mountWatcher) detectLoss() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	suspects := slices.Clone(w.watched)
	// A mount must be missing twice, because a read can skip a line if the table changes meanwhile.
	for range 2 {
		table, err := w.readTable(suspects)
		if err != nil {
			return false // The sandbox is probably out of memory, so the next poll tries again.
		}
		suspects = slices.DeleteFunc(suspects, func(m watchedMount) bool { return m.isSafe(table) })
		if len(suspects) == 0 {
			return false
		}
	}
	w.lost = suspects[0].path
	return true
}

// lostPath returns the path of the mount that was lost, or "" while every watched mount is in place.
func (w *mountWatcher) lostPath() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lost
}

// lostError returns the error for a request that must be refused once a mount is lost, or nil if none is.
func (w *mountWatcher) lostError() error {
	if path := w.lostPath(); path != "" {
		return &tunnel.Failure{Reason: tunnel.MountLost, Message: path}
	}
	return nil
}
