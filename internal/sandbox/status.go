package sandbox

import (
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// State is the state of a sandbox. It is worked out from the provider's answer and the session's files, never stored.
type State string

// The states.
const (
	// Created means that the sandbox has not become ready yet.
	Created    State = "created"
	Running    State = "running"
	Hibernated State = "hibernated"
	Exited     State = "exited"
	// Vanished means that the sandbox was removed without a teardown, for example because its owner was killed.
	Vanished State = "vanished"
	// Unknown means that the sandbox's engine cannot be asked.
	Unknown State = "unknown"
)

// States returns every state, in the order that help shows them.
func States() []State { return []State{Running, Exited, Hibernated, Vanished, Created, Unknown} }

// These statuses of a command add to those that the spend ledger records.
const (
	// Initializing means that the command has not started yet.
	Initializing budget.Status = "INITIALIZING"
	// Stopped means that a hibernation ended the command, which is not a failure.
	Stopped budget.Status = "STOPPED"
)

// Status is a session's record, together with the current state of its sandbox.
type Status struct {
	session.Record
	State State
	// Command is the status of the sandbox's first command.
	Command budget.Status
	Kept    bool
	// OwnerAlive means that the process which began the session still holds it.
	OwnerAlive bool
	// Pending means that some changes or commits have yet to reach the checkout.
	Pending     bool
	PendingRefs []session.PendingRef
	// Hibernation is set if State is Hibernated.
	Hibernation provider.HibernateMethod
	// Deadline, unless it is zero, is when the sandbox stops by itself.
	Deadline time.Time
	Ports    []forward.Port
	Execs    []ExecStatus

	// exists means that the provider has the sandbox.
	exists bool
	// hasWorkspace means that the session has a stored workspace, so a command may have changed it.
	hasWorkspace bool
	// filesInSandbox means that the workspace is a copy whose changes have not been collected.
	filesInSandbox bool
	// hasPendingChanges is Pending without the pending refs.
	hasPendingChanges bool
	// expiryWarning is set on a provider that keeps the files of an unattended sandbox only for a while.
	expiryWarning string
	// replacedPath is a hidden or read-only host path whose replacement has stopped the sandbox.
	replacedPath string
}

// ExecStatus is a command of `sandbox exec --detach`, with its status.
type ExecStatus struct {
	session.Exec
	Status budget.Status
}

// WillExpire reports whether the sandbox has lost its owner, and will lose its files when it ends.
func (s Status) WillExpire() bool {
	return s.State == Running && s.expiryWarning != "" && !s.OwnerAlive && !s.Kept
}

// NeedsRecovery reports whether the run was killed, and nothing has collected or applied its changes since.
func (s Status) NeedsRecovery() bool {
	return s.hasWorkspace && !s.OwnerAlive && !s.Kept && !s.hasPendingChanges
}

// IsLive reports whether the session still has a sandbox or a process, or may have one that cannot be reached.
func (s Status) IsLive() bool { return s.exists || s.OwnerAlive || s.Kept || s.State == Unknown }

// IsActive reports whether the session has processes, even paused ones.
func (s Status) IsActive() bool {
	return s.State == Running || s.OwnerAlive || s.Hibernation == provider.Pause
}

// HasOnlyPendingChanges reports whether the run has ended, and its session stays only to hold changes for the user.
func (s Status) HasOnlyPendingChanges() bool { return s.hasPendingChanges && !s.IsLive() }

func (s Status) reachedDeadline() bool {
	return s.State == Exited && !s.Deadline.IsZero() && time.Now().After(s.Deadline)
}

func (s Status) commandStatus() budget.Status {
	switch {
	case s.reachedDeadline():
		return budget.TimedOut
	case s.End != nil:
		return statusOfEnd(*s.End)
	case !s.OwnerAlive:
		return budget.Failed
	case s.State == Created:
		return Initializing
	}
	return budget.Running
}

func statusOfEnd(end session.End) budget.Status {
	switch {
	case end.Succeeded():
		return budget.Completed
	case end.Reason() == session.TimedOut:
		return budget.TimedOut
	case end.Reason() == session.Hibernated:
		return Stopped
	}
	return budget.Failed
}

// Explanation describes the state in words.
func (s Status) Explanation() string {
	switch {
	case s.WillExpire():
		return "its run was killed, and its changes are only in the sandbox, " + s.expiryWarning
	case s.State == Running:
		return "it is running"
	case s.State == Created && s.OwnerAlive:
		return "it is starting"
	case s.State == Created:
		return "it was created, but never became ready"
	case s.Hibernation == provider.Pause:
		return "it is hibernated, with its processes paused"
	case s.State == Hibernated:
		return "it is hibernated"
	case s.State == Unknown:
		return "it was created on " + s.Engine + ", which is not the engine or cluster in use now"
	case s.State == Vanished && !s.Kept && !s.OwnerAlive && s.End == nil:
		return "its parallel-cc process was killed, and the sandbox no longer exists"
	case s.State == Vanished:
		return "it no longer exists; something other than parallel-cc may have removed it"
	case s.reachedDeadline():
		return "it stopped when it reached its timeout"
	case s.replacedPath != "":
		return "it stopped because the hidden or read-only path " + s.replacedPath + " was replaced or deleted"
	case !s.exists:
		return "it has exited and been removed"
	}
	return "it has exited"
}
