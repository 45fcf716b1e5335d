package session

import "time"

// EndReason says why a command ended. An exit code cannot: a command may catch
// the TERM that cuts it short, and exit with 0.
type EndReason string

// The reasons. They are stored, and appear in JSON output.
const (
	// Exited means that the command ended by itself, with any exit code.
	Exited EndReason = "exited"
	// Interrupted means that a signal or Ctrl-C asked it to end, or that its reader left.
	Interrupted EndReason = "interrupted"
	// TimedOut is for the command's own timeout, and for its sandbox's.
	TimedOut EndReason = "timeout"
	// Killed is for `sandbox kill`, and Hibernated for `sandbox hibernate`.
	Killed     EndReason = "killed"
	Hibernated EndReason = "hibernated"
	OverBudget EndReason = "over-budget"
	// SandboxStopped means that the sandbox ended for another cause, such as a restart of its engine.
	SandboxStopped EndReason = "sandbox-stopped"
	// Errored means that parallel-cc itself failed, before or after the command.
	Errored EndReason = "error"
)

// End is how a command ended.
type End struct {
	At       time.Time `json:"at"`
	ExitCode int       `json:"exitCode"`
	// StoredReason is missing from records of the first release, which have only TimedOut.
	StoredReason EndReason `json:"reason,omitempty"`
	TimedOut     bool      `json:"timedOut,omitempty"`
}

// Reason returns why the command ended.
func (e End) Reason() EndReason {
	switch {
	case e.StoredReason != "":
		return e.StoredReason
	case e.TimedOut:
		return TimedOut
	}
	return Exited
}

// Succeeded reports whether the command ran to its own end, and exited with 0.
func (e End) Succeeded() bool { return e.Reason() == Exited && e.ExitCode == 0 }
