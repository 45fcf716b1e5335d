package e2e

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
)

// TestMain keeps the signal tests independent of how the suite was started.
// nohup ignores SIGHUP, a background job ignores SIGINT, and children inherit
// both. A caught signal has its default action in a child, and Go already
// catches SIGQUIT.
func TestMain(m *testing.M) {
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	m.Run()
}
