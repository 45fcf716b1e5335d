package testrig

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// OtherUser is the uid and gid that tests use for a user who is not root.
const OtherUser = 1234

// RequireRoot calls Need for root, which a test needs in order to become another user or enter a namespace.
func RequireRoot(t testing.TB) {
	t.Helper()
	Require(t, os.Getuid() == 0, "root")
}

// AsOtherUser returns the credentials that make a command run as OtherUser, in the group of the engine's
// socket.
func AsOtherUser() *syscall.Credential {
	groups := []uint32{uint32(os.Getgid())}
	// The socket of a developer's own engine belongs to a separate group, such as docker.
	var socket unix.Stat_t
	socketPath := strings.TrimPrefix(os.Getenv("PARALLEL_CC_TEST_ENGINE"), "unix://")
	if unix.Stat(socketPath, &socket) == nil && socket.Gid != groups[0] {
		groups = append(groups, socket.Gid)
	}
	return &syscall.Credential{Uid: OtherUser, Gid: OtherUser, Groups: groups}
}
