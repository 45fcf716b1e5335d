//go:build linux

package main

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// killTimeout is how long to keep sending SIGKILL to a tree of processes before giving up.
const killTimeout = 5 * time.Second

// signalDescendants sends sig to every process below root, and returns how many there were.
func signalDescendants(root int, sig unix.Signal) int {
	pids := descendants(root)
	for _, pid := range pids {
		_ = unix.Kill(pid, sig)
	}
	return len(pids)
}

// killAllDescendants kills every process below this one, and reports whether all
// are gone. It repeats, because a process may fork between a scan and the signal.
func killAllDescendants() bool {
	return pollUntil(killTimeout, 200*time.Microsecond, func() bool {
		if !hasChildren() {
			return true
		}
		signalDescendants(os.Getpid(), unix.SIGKILL)
		return false
	})
}

// hasChildren asks the kernel, because a scan of /proc can miss a process that keeps forking and exiting. The guest
// adopts orphans, so without children it has no descendants.
func hasChildren() bool {
	_, err := waitid(unix.P_ALL, 0, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL)
	return !errors.Is(err, unix.ECHILD)
}
