//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/fsutil"
)

const lockSuffix = ".lock"

// workArea is a path in the store at which one process unpacks or deletes an image.
// Whatever is at such a path while nobody holds its lock was left by a process that was killed.
type workArea struct {
	dir  string
	lock *fileLock
}

// startUnpacking returns the work area for an image, with nothing at its path.
// It waits while another process unpacks the same image.
func (s Store) startUnpacking(ctx context.Context, r request, key digest.Digest) (workArea, error) {
	if err := s.create(); err != nil {
		return workArea{}, err
	}
	dir := filepath.Join(s.workDir(), key.Encoded())
	lock, err := waitForLock(ctx, dir+lockSuffix, exclusive, func() {
		s.Log.Infof("waiting for another process that is unpacking %s", r.text)
	})
	if err != nil {
		return workArea{}, err
	}
	if err := fsutil.RemoveAll(dir); err != nil {
		lock.release()
		return workArea{}, err
	}
	if err := s.removeLeftovers(ctx); err != nil && ctx.Err() == nil {
		s.Log.Warnf("cannot remove a partly unpacked image: %v", err)
	}
	return workArea{dir: dir, lock: lock}, nil
}

// claimWorkArea returns the work area with the given name, or fsutil.ErrLocked if another process has it.
func (s Store) claimWorkArea(name string) (workArea, error) {
	dir := filepath.Join(s.workDir(), name)
	lock, err := tryLock(dir+lockSuffix, exclusive)
	return workArea{dir: dir, lock: lock}, err
}

// remove deletes what is in the area, and gives the area up. If it fails, removeLeftovers tries again later.
func (w workArea) remove() error {
	defer w.lock.release()
	if err := fsutil.RemoveAll(w.dir); err != nil {
		return err
	}
	return os.Remove(w.dir + lockSuffix)
}

// removeLeftovers deletes the work areas of killed processes.
func (s Store) removeLeftovers(ctx context.Context) error {
	entries, err := os.ReadDir(s.workDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), lockSuffix))
	}
	slices.Sort(names)

	var errs []error
	for _, name := range slices.Compact(names) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		errs = append(errs, s.removeLeftover(name))
	}
	return errors.Join(errs...)
}

func (s Store) removeLeftover(name string) error {
	area, err := s.claimWorkArea(name)
	if errors.Is(err, fsutil.ErrLocked) {
		return nil
	}
	if err != nil {
		return err
	}
	return area.remove()
}
