package dirsandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// Sandbox implements transfer.Box.
type Sandbox struct {
	// Root is the local directory that stands for the sandbox's "/". If it is empty, paths are used as they are.
	Root string
}

// AwaitClockTick waits until a write would give a file a later ctime than every earlier write. The kernel takes that
// time from a coarse clock, and a test can otherwise edit a file so soon that its stamp stays the same.
func AwaitClockTick() {
	start := time.Now()
	var coarse unix.Timespec
	for coarse.Nano() <= start.UnixNano() {
		time.Sleep(time.Millisecond)
		if err := unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &coarse); err != nil {
			return
		}
	}
}

// List writes a framed tunnel.Entry for each file below dir, except for the paths in skip.
func (s Sandbox) List(_ context.Context, dir string, skip []string, listing io.Writer) error {
	top := filepath.Join(s.Root, dir)
	return filepath.Walk(top, func(file string, info fs.FileInfo, err error) error {
		if err != nil || file == top {
			return err
		}
		name, _ := filepath.Rel(top, file)
		isSkipped := slices.Contains(skip, name)
		if isSkipped && info.IsDir() {
			return fs.SkipDir
		}
		if isSkipped {
			return nil
		}
		return tunnel.WriteFrame(listing, tunnel.Entry{
			Path:    tunnel.Raw(name),
			Kind:    tunnel.KindOf(info.Mode()),
			Mode:    info.Mode().Perm(),
			Size:    info.Size(),
			Stamp:   stampOf(file),
			Created: creationTime(file),
		}, tunnel.MaxFrame)
	})
}

// stampOf returns the tunnel.Stamp of a file, or "" if the file does not exist.
func stampOf(file string) string {
	var stat syscall.Stat_t
	if err := syscall.Lstat(file, &stat); err != nil {
		return ""
	}
	stamp := tunnel.Stamp{Inode: stat.Ino, Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano()}
	return stamp.String()
}

// creationTime returns Unix nanoseconds, or 0 if the file system does not record the time.
func creationTime(file string) int64 {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, file, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).UnixNano()
}

// Remove deletes the named files of dir, with their contents.
func (s Sandbox) Remove(_ context.Context, dir string, names []string) error {
	for _, name := range names {
		if err := os.RemoveAll(filepath.Join(s.Root, dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// Swap checks the stamps in steps, and then carries the steps out in dir with the new files in staging.
func (s Sandbox) Swap(_ context.Context, dir, staging string, steps []tunnel.Step) error {
	dir = filepath.Join(s.Root, dir)
	staging = filepath.Join(s.Root, staging)
	defer os.RemoveAll(staging)
	for _, step := range steps {
		if step.Stamp != tunnel.AnyStamp && step.Stamp != stampOf(filepath.Join(dir, string(step.Path))) {
			return fmt.Errorf("%s has just changed", step.Path)
		}
	}
	for _, step := range steps {
		name := string(step.Path)
		if err := applyStep(step, filepath.Join(dir, name), filepath.Join(staging, name)); err != nil {
			return err
		}
	}
	return nil
}

// applyStep ignores a step that takes a lock, because no command runs during a test's Swap.
func applyStep(step tunnel.Step, file, staged string) error {
	switch {
	case step.Action == tunnel.Put:
		return errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.Rename(staged, file))
	case step.Action == tunnel.MakeDir:
		return errors.Join(os.MkdirAll(file, 0o755), os.Chmod(file, step.Mode))
	case step.Action == tunnel.Delete:
		_ = os.Remove(file) // As in the guest, a directory stays if it is not empty.
	case step.Action == tunnel.Check && step.Modified != 0:
		return os.Chtimes(file, time.Time{}, time.Unix(0, step.Modified))
	}
	return nil
}
