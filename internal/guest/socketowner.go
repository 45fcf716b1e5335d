//go:build linux

package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// clientSocket identifies the socket from which a process of the sandbox has sent something.
type clientSocket struct {
	// protocol is udp or tcp.
	protocol string
	port     uint16
}

// owner returns the pid of a process that has the socket open, or 0 if none can be found.
func (s clientSocket) owner() int {
	inode := s.inode()
	if inode == "" {
		return 0
	}
	link := "socket:[" + inode + "]"
	// A lookup most often comes from a process that has just started, so the highest pids are tried first.
	for _, pid := range slices.Backward(allPids()) {
		if hasDescriptor(pid, link) {
			return pid
		}
	}
	return 0
}

// inode finds the socket in the kernel's tables, and returns "" if it is not there.
func (s clientSocket) inode() string {
	const localAddressField, inodeField = 1, 9
	port := fmt.Sprintf(":%04X", s.port)
	for _, table := range []string{s.protocol, s.protocol + "6"} {
		for line := range strings.Lines(readProcFile(os.Getpid(), "net/"+table)) {
			fields := strings.Fields(line)
			// A connection that has been closed stays in the table for a while, with the inode 0.
			if len(fields) > inodeField && strings.HasSuffix(fields[localAddressField], port) &&
				fields[inodeField] != "0" {
				return fields[inodeField]
			}
		}
	}
	return ""
}

// allPids returns the pids of the sandbox's processes, in ascending order.
func allPids() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

// hasDescriptor reports whether one of a process's descriptors is shown in /proc as a link with this text.
func hasDescriptor(pid int, link string) bool {
	dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		text, _ := os.Readlink(dir + entry.Name())
		return text == link
	})
}
