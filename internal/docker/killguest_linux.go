package docker

import (
	"errors"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// killWait bounds the wait for a killed container's processes. Any that take longer are left to the engine.
const killWait = time.Second

// killGuest kills the guest at the other end of a direct socket, and reports whether it has exited. The guest is the
// first process of its container, and the kernel lets such a process exit only after all the others.
//
// It fails if this process may not signal the guest, or is in a container that does not see it.
func killGuest(conn *net.UnixConn) (exited bool) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	pidfd := -1
	_ = raw.Control(func(socket uintptr) { pidfd = openPeer(int(socket)) })
	if pidfd < 0 {
		return false
	}
	defer unix.Close(pidfd)
	if err := unix.PidfdSendSignal(pidfd, unix.SIGKILL, nil, 0); err != nil {
		return false
	}
	exited, err = poll(pidfd, unix.POLLIN, killWait)
	return exited && err == nil
}

// openPeer returns a pidfd for the process that connected to a socket, or -1.
func openPeer(socket int) int {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || peer.Pid <= 0 {
		return -1
	}
	pidfd, err := unix.PidfdOpen(int(peer.Pid), 0)
	if err != nil {
		return -1
	}
	// If the guest has hung up, it may have exited before the pidfd was opened, and another process may have its pid.
	if hungUp, err := poll(socket, unix.POLLRDHUP, 0); hungUp || err != nil {
		_ = unix.Close(pidfd)
		return -1
	}
	return pidfd
}

// poll reports whether an event has occurred on a descriptor, or does within the timeout.
func poll(fd int, event int16, timeout time.Duration) (bool, error) {
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: event}}, int(timeout.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			return ready > 0, err
		}
	}
}
