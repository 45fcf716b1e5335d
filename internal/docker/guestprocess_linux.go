package docker

import (
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// findGuestProcess returns the guest at the other end of a direct socket, which must have just answered. It returns nil
// if this process may not signal the guest, or is in a container that does not see it.
func findGuestProcess(conn *net.UnixConn) *os.Process {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil
	}
	var peer *unix.Ucred
	_ = raw.Control(func(fd uintptr) { peer, _ = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if peer == nil || peer.Pid <= 0 {
		return nil
	}
	// The result holds a pidfd, and so never refers to a later process with the same pid.
	guest, err := os.FindProcess(int(peer.Pid))
	if err != nil || guest.WithHandle(func(uintptr) {}) != nil || guest.Signal(unix.Signal(0)) != nil {
		return nil
	}
	return guest
}
