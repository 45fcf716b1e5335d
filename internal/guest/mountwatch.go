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

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

const (
	// mountPollInterval is for the changes that the kernel does not announce: a mount
	// point that was renamed, or was replaced on the far side of a file share.
	mountPollInterval = 50 * time.Millisecond
	// lostMountGrace lets the host learn the cause, and collect the work, before the sandbox ends.
	lostMountGrace = 5 * time.Second
)

// mountWatcher notices when a protective mount disappears. The kernel detaches a
// mount when the host deletes or replaces its mount point, which uncovers the host's file.
type mountWatcher struct {
	mu sync.Mutex
	// mountinfo is nil until there is something to watch.
	mountinfo *os.File
	watched   []watchedMount
	lost      string
}

type watchedMount struct {
	// path is the host's name for the mount point, and resolved is the mount table's.
	path, resolved string
	mayBeDeleted   bool
}

// checkMounts reports on the mounts, and watches those that are in place.
func (s *server) checkMounts(check tunnel.MountCheck) (*tunnel.MountReport, error) {
	if err := s.mounts.failure(); err != nil {
		return nil, err
	}
	report := &tunnel.MountReport{}
	if len(check.Mounts) == 0 {
		return report, nil
	}
	var mounts []watchedMount
	for _, m := range check.Mounts {
		mounts = append(mounts, watchedMount{path: string(m.Path), resolved: resolveParent(string(m.Path)), mayBeDeleted: m.MayBeDeleted})
		if report.Bypass == "" {
			report.Bypass = findBypass(m)
		}
	}
	started, err := s.mounts.open()
	if err != nil {
		return nil, err
	}
	if started {
		go s.watchMounts() // ends with the process
	}
	report.Missing, err = s.mounts.add(mounts)
	return report, err
}

// watchMounts ends the sandbox once a mount is lost.
func (s *server) watchMounts() {
	s.mounts.awaitLoss()
	killDescendants()
	s.shutDown(lostMountGrace)
}

func resolveParent(path string) string {
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return path // the workload's user cannot get there either
	}
	return filepath.Join(dir, filepath.Base(path))
}

// findBypass returns a spelling that leads to another file than the mount shows,
// or to the same file without the mount's read-only flag.
func findBypass(m tunnel.WatchedMount) tunnel.Raw {
	for _, spelling := range m.Spellings {
		other, err := os.Lstat(string(spelling))
		if err != nil {
			continue
		}
		otherIsReadOnly := isOnReadOnlyMount(string(spelling))
		mounted, err := os.Lstat(string(m.Path))
		if err != nil || !os.SameFile(mounted, other) || otherIsReadOnly != isOnReadOnlyMount(string(m.Path)) {
			return spelling
		}
	}
	return ""
}

func isOnReadOnlyMount(path string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(path, &stat) == nil && stat.Flags&unix.ST_RDONLY != 0
}

// open reports whether this call was the first.
func (w *mountWatcher) open() (first bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.mountinfo != nil {
		return false, nil
	}
	w.mountinfo, err = os.Open("/proc/self/mountinfo")
	return err == nil, err
}

// add watches the mounts that are in place, and returns the indexes of the others.
func (w *mountWatcher) add(mounts []watchedMount) (missing []int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	table, err := w.readTable(mounts)
	if err != nil {
		return nil, err
	}
	for i, m := range mounts {
		if !table.Has(m.resolved) {
			missing = append(missing, i)
		} else if !slices.Contains(w.watched, m) {
			w.watched = append(w.watched, m)
		}
	}
	return missing, nil
}

// readTable looks each mount point up first, since only that makes the kernel
// notice that a file share has replaced it. The caller holds the lock.
func (w *mountWatcher) readTable(mounts []watchedMount) (tunnel.MountTable, error) {
	for _, m := range mounts {
		_, _ = os.Lstat(m.resolved)
	}
	content, err := io.ReadAll(io.NewSectionReader(w.mountinfo, 0, math.MaxInt64))
	return tunnel.ParseMountTable(string(content)), err
}

func (w *mountWatcher) awaitLoss() {
	for {
		if w.findLoss() {
			return
		}
		w.awaitChange()
	}
}

// awaitChange returns when the mount table changes, or after mountPollInterval. It
// waits in the runtime's poller, which takes no thread from the sandbox's process limit.
func (w *mountWatcher) awaitChange() {
	conn, err := w.mountinfo.SyscallConn()
	if err != nil || w.mountinfo.SetReadDeadline(time.Now().Add(mountPollInterval)) != nil {
		time.Sleep(mountPollInterval) // gVisor's file cannot be polled
		return
	}
	woken := false
	_ = conn.Read(func(uintptr) bool {
		done := woken
		woken = true
		return done
	})
	_ = w.mountinfo.SetReadDeadline(time.Time{})
}

// findLoss records the first mount that is gone, and reports whether there is one.
func (w *mountWatcher) findLoss() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	suspects := w.watched
	// Twice, because a table that changes while it is read can skip a line.
	for range 2 {
		table, err := w.readTable(suspects)
		if err != nil {
			return false // out of memory, for now
		}
		suspects = slices.DeleteFunc(slices.Clone(suspects), func(m watchedMount) bool { return m.isSafe(table) })
		if len(suspects) == 0 {
			return false
		}
	}
	w.lost = suspects[0].path
	return true
}

func (m watchedMount) isSafe(table tunnel.MountTable) bool {
	if table.Has(m.resolved) {
		return true
	}
	_, err := os.Lstat(m.resolved)
	return m.mayBeDeleted && errors.Is(err, fs.ErrNotExist)
}

// lostPath is empty while every watched mount is in place.
func (w *mountWatcher) lostPath() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lost
}

// failure is the answer to a request that must not be served once a mount is lost.
func (w *mountWatcher) failure() error {
	if path := w.lostPath(); path != "" {
		return &tunnel.Failure{Reason: tunnel.MountLost, Message: path}
	}
	return nil
}
