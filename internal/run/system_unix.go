//go:build unix

package run

import (
	"os"
	"os/signal"
	"syscall"

	"parallel-cc/internal/tunnel"
)

// watchJob reports what the shell and the terminal do to this job.
func watchJob() (events <-chan os.Signal, stop func()) {
	c := make(chan os.Signal, 8)
	signal.Notify(c, syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGWINCH, syscall.SIGUSR1, syscall.SIGUSR2)
	// A read that races with our move to the background must fail, not stop us.
	signal.Ignore(syscall.SIGTTIN)
	return c, func() { signal.Stop(c) }
}

// jobSignal translates an event of watchJob. Zero is a change of size.
func jobSignal(sig os.Signal) tunnel.Signal {
	switch sig {
	case syscall.SIGTSTP:
		return tunnel.SIGTSTP
	case syscall.SIGCONT:
		return tunnel.SIGCONT
	case syscall.SIGUSR1:
		return tunnel.SIGUSR1
	case syscall.SIGUSR2:
		return tunnel.SIGUSR2
	}
	return 0
}

// Umask changes it for a moment, and so must be called while nothing makes a file.
func Umask() int {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return mask
}

func isClosedPipe(errno syscall.Errno) bool {
	return errno == syscall.EPIPE || errno == syscall.ECONNRESET
}
