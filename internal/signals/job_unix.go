//go:build unix

package signals

import (
	"os"
	"os/signal"
	"syscall"

	"parallel-cc/internal/tunnel"
)

func watchJobControl() (events <-chan os.Signal, stop func()) {
	queue := make(chan os.Signal, queueSize)
	signal.Notify(queue, syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGWINCH, syscall.SIGUSR1, syscall.SIGUSR2)
	// If the job moves to the background during a read of the terminal, the read must fail and not stop the process.
	signal.Ignore(syscall.SIGTTIN)
	return queue, func() { signal.Stop(queue) }
}

// JobSignal returns the signal to forward for an event of Source.WatchJobControl. It returns 0 if the event means only
// that the terminal's size may have changed.
func JobSignal(event os.Signal) tunnel.Signal {
	switch event {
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
