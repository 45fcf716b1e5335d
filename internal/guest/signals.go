//go:build linux

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// disruptiveSignals returns the signals that end or stop a Go program unless it asks for them. The runtime catches
// and drops the others by itself. Asking for those too would cost two switches between threads for each.
func disruptiveSignals() []os.Signal {
	return []os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGPIPE, unix.SIGTERM,
		unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU,
		unix.SIGILL, unix.SIGTRAP, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSTKFLT, unix.SIGSYS,
	}
}
