//go:build linux

package main

import (
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

func (l *link) lease(lease tunnel.Lease) error {
	if lease.Clear && !killDescendants() {
		return errors.New("a process has outlived SIGKILL")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leases = append(l.leases, lease)
	if lease.Timeout > 0 {
		time.AfterFunc(lease.Timeout, func() { l.shutDown(lease.Grace) })
	}
	return nil
}

func (l *link) noteWork() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.worked {
		l.worked = true
		l.working.Add(1)
	}
}

func (l *link) endLeases() {
	l.mu.Lock()
	if l.worked {
		l.working.Add(-1)
	}
	l.worked = true // a call that starts late must not count
	leases := l.leases
	l.mu.Unlock()
	for _, lease := range leases {
		if lease.Scratch != "" {
			_ = os.RemoveAll(string(lease.Scratch))
		}
	}
	if slices.ContainsFunc(leases, func(lease tunnel.Lease) bool { return lease.Tether }) {
		l.end()
	}
}

// end stops the sandbox, and leaves its files.
func (s *server) end() {
	if s.lingering == nil {
		os.Exit(0)
	}
	s.lingering.vacate()
}

// shutDown ends the sandbox once its processes have, and their tunnels have collected the work.
func (s *server) shutDown(grace time.Duration) {
	s.stopping.Store(true)
	for _, pid := range descendants(os.Getpid()) {
		_, _ = unix.Kill(pid, unix.SIGTERM), unix.Kill(pid, unix.SIGCONT)
	}
	for deadline := time.Now().Add(grace); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if s.working.Load() == 0 && len(descendants(os.Getpid())) == 0 {
			break
		}
	}
	s.end()
}
