//go:build unix

package docker

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"syscall"
)

// These errors of a connection have different values on each operating system.
const (
	errRefused = syscall.ECONNREFUSED
	errReset   = syscall.ECONNRESET
)

func dialPipe(context.Context, string) (net.Conn, error) {
	return nil, errors.New("named pipes exist only on Windows")
}

// sharedGroups returns the group of dir, if it is one of the user's supplementary groups.
// In a checkout that a team shares, that group is what lets the user write.
func sharedGroups(dir string) []string {
	info, err := os.Stat(dir)
	if err != nil {
		return nil
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return nil
	}
	gid := int(stat.Gid)
	groups, _ := os.Getgroups()
	if gid == os.Getgid() || !slices.Contains(groups, gid) {
		return nil
	}
	return []string{strconv.Itoa(gid)}
}

// statDisk describes the file system that holds dir.
func statDisk(dir string) (diskSpace, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil {
		return diskSpace{}, err
	}
	return diskSpace{freeBytes: stat.Bavail * uint64(stat.Bsize), freeInodes: stat.Ffree, totalInodes: stat.Files}, nil
}
