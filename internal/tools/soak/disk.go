//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

const diskSize = 64 << 20

// disk is the mount point of a small tmpfs, which is made full by shrinking it. It needs no unmounting, because the
// soak has its own mount namespace.
type disk string

func (d disk) mount() error {
	if err := os.MkdirAll(string(d), 0o755); err != nil {
		return err
	}
	err := syscall.Mount("soak", string(d), "tmpfs", 0, fmt.Sprint("mode=755,size=", diskSize))
	return os.NewSyscallError("mount", err)
}

// shrink resizes the disk so that only freePages pages are left.
func (d disk) shrink(freePages int) error {
	for {
		var stat syscall.Statfs_t
		if err := syscall.Statfs(string(d), &stat); err != nil {
			return os.NewSyscallError("statfs", err)
		}
		usedPages := int(stat.Blocks - stat.Bfree)
		pages := max(1, usedPages+freePages) // A size of zero would mean no limit.
		err := d.resize(pages * os.Getpagesize())
		// EINVAL means that the trial has written more than the new size since the statfs call.
		if !errors.Is(err, syscall.EINVAL) {
			return err
		}
	}
}

// restore undoes shrink.
func (d disk) restore() error {
	return d.resize(diskSize)
}

func (d disk) resize(bytes int) error {
	err := syscall.Mount("", string(d), "", syscall.MS_REMOUNT, fmt.Sprint("size=", bytes))
	return os.NewSyscallError("remount", err)
}
