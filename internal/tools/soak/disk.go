//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// disk is a small tmpfs. It goes with our mount namespace.
type disk string

const diskSize = 64 << 20

func (d disk) mount() error {
	if err := os.MkdirAll(string(d), 0o755); err != nil {
		return err
	}
	return os.NewSyscallError("mount", syscall.Mount("soak", string(d), "tmpfs", 0, fmt.Sprint("mode=755,size=", diskSize)))
}

// fill leaves room for so many more pages.
func (d disk) fill(pages int) error {
	for {
		var now syscall.Statfs_t
		if err := syscall.Statfs(string(d), &now); err != nil {
			return os.NewSyscallError("statfs", err)
		}
		// It is refused if the run has just written more than that. Zero would mean no limit.
		if err := d.resize(max(1, int(now.Blocks-now.Bfree)+pages) * os.Getpagesize()); !errors.Is(err, syscall.EINVAL) {
			return err
		}
	}
}

func (d disk) free() error { return d.resize(diskSize) }

func (d disk) resize(bytes int) error {
	return os.NewSyscallError("remount", syscall.Mount("", string(d), "", syscall.MS_REMOUNT, fmt.Sprint("size=", bytes)))
}
