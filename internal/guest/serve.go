//go:build linux

package main

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// These are the descriptors that the serve verb inherits.
const (
	// serveListenerFD is a listener that only the host can reach.
	serveListenerFD = 3
	// serveLockFD is a lock that stays open until init exits, which tells the host that the sandbox is running.
	serveLockFD = 4
)

// runServe runs init with tunnels from an inherited listener. Unless keep is set, it exits when the first one ends.
func runServe(keep bool) error {
	closeInheritedAbove(serveLockFD)
	unix.CloseOnExec(serveLockFD)
	listener, err := listenerFromFile(os.NewFile(serveListenerFD, "listener"))
	if err != nil {
		return err
	}
	s, err := newServer()
	if err != nil {
		return err
	}
	if keep {
		return s.acceptTunnels(listener, allowAll)
	}
	first, err := listener.Accept()
	if err != nil {
		return err
	}
	go func() { _ = s.acceptTunnels(listener, allowAll) }() // It ends with the process.
	return s.serveTunnel(first, false)
}

// closeInheritedAbove closes the inherited descriptors above last. The user's shell may
// have had a file or a socket of the host open, which must not reach the workload.
func closeInheritedAbove(last int) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if fd <= last {
			continue
		}
		// The Go runtime's own descriptors are close-on-exec, and an inherited one cannot be.
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}
