package signals

import (
	"os"
	"syscall"
	"time"

	"parallel-cc/internal/tunnel"
)

// watchJobControl sends an event at intervals, because Windows has no signal for a change of the terminal's size.
func watchJobControl() (events <-chan os.Signal, stop func()) {
	const interval = 250 * time.Millisecond
	queue := make(chan os.Signal)
	done := make(chan struct{})
	go func() {
		for {
			time.Sleep(interval)
			select {
			case queue <- syscall.Signal(0):
			case <-done:
				return
			}
		}
	}()
	return queue, func() { close(done) }
}

// JobSignal always returns 0, which means that the terminal's size may have changed. Windows has no job control.
func JobSignal(os.Signal) tunnel.Signal { return 0 }
