// Package signals holds parallel-cc's one policy for the signals that ask it to end.
//
// A Source delivers those signals to a run. Process makes sources from the signals of this process, and NewRelay makes
// a source that a batch feeds for one task. What a signal does depends on the phase that it arrives in:
//
//   - During the start, and in any command that is not a run, Source.Interrupt cancels the work at once.
//   - While a command runs, Escalation decides whether to forward the signal or to give up on the command.
//   - During the teardown, Source.Cleanup allows a few more seconds, so that the user's changes are saved.
package signals

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"parallel-cc/internal/tunnel"
)

// InterruptedError means that a signal cancelled some work of parallel-cc's own.
type InterruptedError struct{ Signal tunnel.Signal }

func (e InterruptedError) Error() string { return fmt.Sprintf("interrupted by signal %d", e.Signal) }

// IsInterrupted reports whether err is or wraps an InterruptedError.
func IsInterrupted(err error) bool { return errors.As(err, new(InterruptedError)) }

// Number returns the number that the guest uses for a signal. It is correct only for SIGHUP, SIGINT, SIGQUIT, SIGKILL,
// SIGPIPE and SIGTERM, which every operating system numbers alike.
func Number(sig os.Signal) tunnel.Signal {
	number, _ := sig.(syscall.Signal)
	return tunnel.Signal(number)
}
