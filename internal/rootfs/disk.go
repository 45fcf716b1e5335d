//go:build linux && (amd64 || arm64)

package rootfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"
)

// eachChild calls visit for each file in a directory, which visit may delete.
// It reads the names in batches, because a layer may put millions of them in one directory.
func eachChild(dir *os.Root, visit func(fs.FileInfo) error) error {
	file, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer file.Close()
	for {
		names, err := file.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, name := range names {
			info, err := dir.Lstat(name)
			if err != nil {
				return err
			}
			if err := visit(info); err != nil {
				return err
			}
		}
	}
}

// diskUsage returns the bytes that the files below a directory take on the disk, without those that it cannot read.
func diskUsage(path string) int64 {
	dir, err := os.OpenRoot(path)
	if err != nil {
		return 0
	}
	defer dir.Close()
	return diskUsageIn(dir)
}

func diskUsageIn(dir *os.Root) int64 {
	var total int64
	_ = eachChild(dir, func(info fs.FileInfo) error {
		total += diskShare(info)
		if !info.IsDir() {
			return nil
		}
		if child, err := dir.OpenRoot(info.Name()); err == nil {
			total += diskUsageIn(child)
			_ = child.Close()
		}
		return nil
	})
	return total
}

// diskShare divides the blocks of a file among its hard links.
func diskShare(info fs.FileInfo) int64 {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return info.Size()
	}
	if info.IsDir() {
		return stat.Blocks * 512
	}
	return stat.Blocks * 512 / max(1, int64(stat.Nlink))
}

// checkFreeSpace refuses an image that cannot fit, before it fills the disk.
func checkFreeSpace(dir string, needed int64) error {
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil || stat.Blocks == 0 {
		// This file system does not tell its size.
		return nil
	}
	free := float64(stat.Bavail) * float64(stat.Bsize)
	if float64(needed) <= free {
		return nil
	}
	return fmt.Errorf("it needs at least %s, and %s is free: %w",
		units.HumanSize(float64(needed)), units.HumanSize(free), unix.ENOSPC)
}

// syncFileSystem waits until everything that was written to the file system of dir is on the disk.
// For the many small files of an image, that is far quicker than an fsync of each.
func syncFileSystem(dir *os.File) error {
	return os.NewSyscallError("syncfs", unix.Syncfs(int(dir.Fd())))
}

// syncDir waits until a rename into or out of a directory is on the disk.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
