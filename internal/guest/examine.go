//go:build linux

package main

import (
	"io"
	"net"
	"os"
	"strconv"
	"time"

	"parallel-cc/internal/tunnel"
)

// examine writes its answer to w, and returns the size of it.
func (l *link) examine(w io.Writer, request tunnel.Examine) (int64, error) {
	answer := tunnel.Examination{Files: make([]tunnel.File, len(request.Paths)), Tunnels: int(l.tunnels.Load())}
	for i, path := range request.Paths {
		if info, err := os.Lstat(string(path)); err == nil {
			answer.Files[i] = tunnel.FileOf(info)
		}
	}
	if request.Confinement {
		var err error
		if answer.Confinement, err = readConfinement(); err != nil {
			return 0, err
		}
	}
	if request.Mounts != nil {
		l.noteWork() // a command follows this check
		var err error
		if answer.Mounts, err = l.checkMounts(*request.Mounts); err != nil {
			return 0, err
		}
	}
	if request.Idle {
		answer.Idle = l.idleTime()
	}
	return buffered(w, func(w io.Writer) error { return tunnel.WriteFrame(w, answer, tunnel.MaxFrame) })
}

// idleTime is zero unless nothing in the sandbox can write a file until this
// tunnel, or one that has yet to check the mounts, starts a command.
func (l *link) idleTime() time.Duration {
	l.noteWork() // so that this tunnel counts as exactly one
	if l.working.Load() > 1 {
		return 0
	}
	remaining := descendants(os.Getpid())
	if len(remaining) == 0 {
		return max(time.Since(l.reaper.lastExitTime()), time.Nanosecond)
	}
	// A command that has just ended, and its keeper, may not have been reaped yet.
	for _, pid := range remaining {
		if !l.reaper.isKeeper(pid) && !hasExited(pid) {
			return 0
		}
	}
	return time.Nanosecond
}

func readConfinement() (tunnel.Confinement, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return tunnel.Confinement{}, err
	}
	c := tunnel.Confinement{
		UID:             os.Getuid(),
		NoNewPrivileges: field(string(status), "NoNewPrivs:") == "1",
		Seccomp:         field(string(status), "Seccomp:") == "2",
	}
	if c.Capabilities, err = strconv.ParseUint(field(string(status), "CapBnd:"), 16, 64); err != nil {
		return c, err
	}
	c.Memory, c.CPUs, c.Pids = readLimits()
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			c.Interfaces = append(c.Interfaces, i.Name)
		}
	}
	return c, err
}
