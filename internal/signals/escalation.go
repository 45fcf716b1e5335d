package signals

import (
	"time"

	"parallel-cc/internal/tunnel"
)

// duplicateWindow is the time within which a second signal counts as a copy of the first. Wrappers such as timeout and
// npm forward a SIGINT that the terminal has already sent to the whole job.
const duplicateWindow = 50 * time.Millisecond

// Action is what to do about a signal that arrives while commands run.
type Action int

// The actions, from the mildest to the most severe.
const (
	// Ignore drops a copy of a signal that has been handled.
	Ignore Action = iota
	// Forward passes the signal on. The command may survive it, because commands use SIGINT and SIGQUIT for other ends.
	Forward
	// Terminate passes the signal on, and gives the command a grace period in which to end.
	Terminate
	// Force ends the command at once.
	Force
)

// Escalation decides what each of a series of signals does. The zero value has seen no signal.
type Escalation struct{ firstInterrupt time.Time }

// Next returns the action for a signal that has just arrived.
func (e *Escalation) Next(sig tunnel.Signal) Action {
	switch sig {
	case tunnel.SIGKILL:
		return Force
	case tunnel.SIGTERM, tunnel.SIGHUP:
		return Terminate
	case tunnel.SIGINT:
		return e.nextInterrupt()
	}
	return Forward
}

// NextForBatch is Next for a process that passes its first signal on as SIGTERM, whichever signal that is. Any later
// SIGINT therefore forces. It returns Terminate, Force, or Ignore for a copy of the first signal.
func (e *Escalation) NextForBatch(sig tunnel.Signal) Action {
	action := e.nextInterrupt()
	if action == Forward || (action == Force && sig != tunnel.SIGINT) {
		return Terminate
	}
	return action
}

func (e *Escalation) nextInterrupt() Action {
	if e.firstInterrupt.IsZero() {
		e.firstInterrupt = time.Now()
		return Forward
	}
	if time.Since(e.firstInterrupt) < duplicateWindow {
		return Ignore
	}
	return Force
}
