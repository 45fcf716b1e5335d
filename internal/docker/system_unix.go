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

const (
	errRefused = syscall.ECONNREFUSED
	errReset   = syscall.ECONNRESET
)

func dialPipe(context.Context, string) (net.Conn, error) {
	return nil, errors.New("named pipes exist only on Windows")
}

// sharedGroups returns the group of dir, if it is one of our supplementary
// groups: in a team's checkout, that is what lets the user write.
func sharedGroups(dir string) []string {
	info, err := os.Stat(dir)
	if err != nil {
		return nil
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	groups, _ := os.Getgroups()
	if !ok || int(stat.Gid) == os.Getgid() || !slices.Contains(groups, int(stat.Gid)) {
		return nil
	}
	return []string{strconv.Itoa(int(stat.Gid))}
}

// roomAt describes the file system of dir. One that has no fixed inodes has a total of zero.
func roomAt(dir string) (r room, err error) {
	var stat syscall.Statfs_t
	err = syscall.Statfs(dir, &stat)
	return room{bytes: stat.Bavail * uint64(stat.Bsize), inodes: stat.Ffree, allInodes: stat.Files}, err
}
