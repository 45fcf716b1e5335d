package run

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"parallel-cc/internal/tunnel"
)

// watchJob reports a possible change of size now and then: there is no signal for it.
func watchJob() (events <-chan os.Signal, stop func()) {
	c, done := make(chan os.Signal), make(chan struct{})
	go func() {
		for {
			time.Sleep(250 * time.Millisecond)
			select {
			case c <- syscall.Signal(0):
			case <-done:
				return
			}
		}
	}()
	return c, func() { close(done) }
}

func jobSignal(os.Signal) tunnel.Signal { return 0 }

// Umask is the usual one, since Windows has none.
func Umask() int { return 0o022 }

func isClosedPipe(errno syscall.Errno) bool {
	return errno == windows.ERROR_BROKEN_PIPE || errno == windows.ERROR_NO_DATA
}
