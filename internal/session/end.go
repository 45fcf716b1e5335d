package session

import "time"

// EndReason says why a command ended. The exit code cannot say that, because a command may catch the SIGTERM that
// cuts it short and exit with 0.
type EndReason string

// The reasons. They are stored, and appear in JSON output.
const (
	// Exited means that the command ended by itself, with any exit code.
	Exited EndReason = "exited"
	// Interrupted means that a signal or Ctrl-C asked the command to end, or that its output's reader went away.
	Interrupted EndReason = "interrupted"
	// TimedOut means that the command or its sandbox reached a timeout.
	TimedOut EndReason = "timeout"
	// Killed means that `sandbox kill` ended the command.
	Killed EndReason = "killed"
	// Hibernated means that `sandbox hibernate` ended the command.
	Hibernated EndReason = "hibernated"
	// OverBudget means that the run reached a spending limit.
	OverBudget EndReason = "over-budget"
	// SandboxStopped means that the sandbox ended for another cause, such as a restart of its engine.
	SandboxStopped EndReason = "sandbox-stopped"
	// Errored means that parallel-cc itself failed, before or after the command.
	Errored EndReason = "error"
)

// EndError is an error that ended a command, together with the reason to record.
type EndError struct {
	Err    error
	Reason EndReason
}

func (e EndError) Error() string { return e.Err.Error() }

func (e EndError) Unwrap() error { return e.Err }

// End records how a command ended.
type End struct {
	At       time.Time `json:"at"`
	ExitCode int       `json:"exitCode"`
	// StoredReason is missing from records of the first release, which have only TimedOut. Use Reason to read it.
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
