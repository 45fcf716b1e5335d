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

// examine writes the reply to an Examine request to w, and returns its size.
func (h *handler) examine(w io.Writer, request tunnel.Examine) (int64, error) {
	reply := tunnel.Examination{Files: describeFiles(request.Paths), Tunnels: int(h.server.openTunnels.Load())}
	var err error
	if request.Confinement {
		reply.Confinement, err = readConfinement()
		if err != nil {
			return 0, err
		}
	}
	if request.Mounts != nil {
		h.markBusy() // The host checks the mounts just before it starts a command.
		reply.Mounts, err = h.server.checkMounts(*request.Mounts)
		if err != nil {
			return 0, err
		}
	}
	if request.Packages != nil {
		h.server.packages.setUp(*request.Packages)
	}
	if request.Idle {
		reply.Idle = h.idleTime()
	}
	return writeBuffered(w, func(w io.Writer) error { return tunnel.WriteFrame(w, reply, tunnel.MaxFrame) })
}

func describeFiles(paths []tunnel.Raw) []tunnel.FileSummary {
	files := make([]tunnel.FileSummary, len(paths))
	for i, path := range paths {
		if info, err := os.Lstat(string(path)); err == nil {
			files[i] = tunnel.SummarizeFile(info)
		}
	}
	return files
}

// idleTime returns how long ago the workload's last process ended, or zero if a process is running or
// another tunnel is busy. A positive result means that nothing can write a file until a command is
// started, either by this tunnel or by one that has yet to check the mounts.
func (h *handler) idleTime() time.Duration {
	h.markBusy() // This makes the count include this tunnel, whether or not it was busy before.
	if h.server.busyTunnels.Load() > 1 {
		return 0
	}
	reaper := h.server.reaper
	remaining := descendants(os.Getpid())
	if len(remaining) == 0 {
		return max(time.Since(reaper.lastExitTime()), time.Nanosecond)
	}
	// A command that has just ended, and its shim, may not have been reaped yet.
	for _, pid := range remaining {
		if !reaper.isShim(pid) && !hasExited(pid) {
			return 0
		}
	}
	return time.Nanosecond
}

func readConfinement() (tunnel.Confinement, error) {
	const seccompFilterMode = "2"
	content, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return tunnel.Confinement{}, err
	}
	status := string(content)
	capabilities, err := strconv.ParseUint(fieldValue(status, "CapBnd:"), 16, 64)
	if err != nil {
		return tunnel.Confinement{}, err
	}
	interfaces, err := externalInterfaces()
	if err != nil {
		return tunnel.Confinement{}, err
	}
	return tunnel.Confinement{
		UID:             os.Getuid(),
		Capabilities:    capabilities,
		NoNewPrivileges: fieldValue(status, "NoNewPrivs:") == "1",
		Seccomp:         fieldValue(status, "Seccomp:") == seccompFilterMode,
		Interfaces:      interfaces,
		Memory:          sandboxCgroup.memoryLimit(),
		CPUs:            sandboxCgroup.cpuLimit(),
		Pids:            sandboxCgroup.pidsLimit(),
	}, nil
}

// externalInterfaces returns the names of the network interfaces that are up, except loopback.
func externalInterfaces() ([]string, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, iface := range interfaces {
		if iface.Flags&net.FlagUp != 0 && iface.Flags&net.FlagLoopback == 0 {
			names = append(names, iface.Name)
		}
	}
	return names, nil
}
