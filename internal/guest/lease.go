//go:build linux

package main

import (
	"errors"
	"os"
	"time"

	"parallel-cc/internal/tunnel"
)

// addLease applies the parts of a lease that start now, and records the rest for the end of the tunnel.
func (h *handler) addLease(lease tunnel.Lease) error {
	if lease.KillProcesses && !killAllDescendants() {
		return errors.New("a process in the sandbox is still running after SIGKILL")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.leases = append(h.leases, lease)
	if lease.Timeout > 0 {
		time.AfterFunc(lease.Timeout, func() { h.server.shutDown(lease.Grace) })
	}
	return nil
}

// endLeases applies the leases of a tunnel that has ended.
func (s *server) endLeases(leases []tunnel.Lease) {
	endsSandbox := false
	for _, lease := range leases {
		if lease.TempPath != "" {
			_ = os.RemoveAll(string(lease.TempPath))
		}
		if lease.EndWithTunnel {
			endsSandbox = true
		}
	}
	if endsSandbox {
		s.stop()
	}
}
