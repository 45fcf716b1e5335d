package e2e

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
)

// TestMain keeps the signal tests independent of how the suite was started. nohup ignores SIGHUP, a background job
// ignores SIGINT, and child processes inherit both settings. Catching a signal here restores its default action in a
// child. SIGQUIT needs no such step, because Go already catches it.
func TestMain(m *testing.M) {
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	m.Run()
}
