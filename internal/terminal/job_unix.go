//go:build unix

package terminal

import (
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

// UnderJobControl reports whether a shell made a job of us. If our group leads
// the session, as under `ssh -t` or tmux, nobody would resume us after a stop.
func UnderJobControl() bool {
	session, err := unix.Getsid(0)
	return err == nil && session != processGroup()
}

// StopJob does what Ctrl-Z would have done, had the terminal not been raw.
func StopJob() { _ = unix.Kill(0, unix.SIGTSTP) }

// StopSelf stops this process. SIGCONT tells when it runs again.
func StopSelf() { _ = unix.Kill(os.Getpid(), unix.SIGSTOP) }

// PassOnInterrupt completes a Ctrl-C. With job, the rest of our job gets the
// SIGINT that raw mode kept from it. With self, we die of one: a shell leaves a
// loop or a script for a child that died so, but not for one that exits with
// 130. With no such shell, it does nothing.
func PassOnInterrupt(self, job bool) {
	tty, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(tty)
	if session, _ := unix.Getsid(0); session == os.Getpid() || !inForeground(tty) {
		return
	}
	if signal.Reset(unix.SIGINT); !self {
		signal.Ignore(unix.SIGINT)
	}
	target := os.Getpid()
	if job {
		target = 0
	}
	if _ = unix.Kill(target, unix.SIGINT); self {
		time.Sleep(100 * time.Millisecond) // another thread may take the signal
	}
}
