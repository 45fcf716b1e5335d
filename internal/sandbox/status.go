package sandbox

import (
	"fmt"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/hint"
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
	// Vanished means that something other than parallel-cc removed the sandbox.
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
		return "its run was killed; the files are in the sandbox, " + s.expiryWarning
	case s.State == Running:
		return "it is running"
	case s.State == Created && s.OwnerAlive:
		return "it is starting"
	case s.State == Created:
		return "it was created, but never became ready"
	case s.State == Hibernated:
		return fmt.Sprintf("it is hibernated, by a %s", s.Hibernation)
	case s.State == Unknown:
		return "it is on the engine at " + s.Engine
	case s.State == Vanished:
		return "it has vanished from its engine"
	case s.reachedDeadline():
		return "it stopped at its timeout"
	case s.replacedPath != "":
		return "it has exited; " + s.replacedPath +
			" was replaced or deleted, which ends a sandbox that has it hidden or read-only"
	case !s.exists:
		return "it has exited, and was removed"
	}
	return "it has exited"
}

// NotRunningError returns the error for a command that needs this sandbox to be running.
func (s Status) NotRunningError() error {
	if s.IsBatch() {
		return batchError(s.ID)
	}
	message := fmt.Sprintf("the sandbox %s is not running: %s", s.ID.Short(), s.Explanation())
	switch {
	case s.State == Unknown:
		return hint.New(message, "use that engine")
	case s.expiryWarning != "" && !s.Finished && (s.State == Exited || s.State == Vanished):
		return hint.New(message+"; its files have gone with it", commandOn("kill", s.ID)+" removes what is left")
	case s.State == Hibernated, s.Kept && s.State != Vanished:
		return hint.New(message, "start it with "+commandOn("resume", s.ID))
	case s.Finished:
		return hint.New(message, "next time, add --keep; "+commandOn("logs", s.ID)+" shows its output")
	}
	return hint.New(message, commandOn("kill", s.ID)+" brings its work home, and removes what is left")
}

func batchError(id provider.ID) error {
	return hint.New(id.Short()+" is a batch, which has no sandbox of its own",
		"name one of its tasks; see `parallel-cc sandbox list`")
}
