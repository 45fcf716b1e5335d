package docker

import (
	"net"

	"golang.org/x/sys/unix"
)

// killGuest sends SIGKILL to the guest at the other end of a direct socket, and reports whether it could. The guest is
// the container's first process, so the kernel then ends the whole container. It cannot if the guest runs as another
// user, or if the host is itself a container that does not see the guest.
func killGuest(conn *net.UnixConn) bool {
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	killed := false
	_ = raw.Control(func(fd uintptr) {
		// A guest that has hung up may have exited, and its pid may be another process's by now.
		hangUp := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}
		if ready, err := unix.Poll(hangUp, 0); ready != 0 || err != nil {
			return
		}
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		killed = err == nil && peer.Pid > 0 && unix.Kill(int(peer.Pid), unix.SIGKILL) == nil
	})
	return killed
}
