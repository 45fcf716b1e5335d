package sandbox

import (
	"errors"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// KilledError returns the cause of a run's end by `sandbox kill`.
func KilledError() error {
	return session.EndError{Err: errors.New("the sandbox was killed"), Reason: session.Killed}
}

// StopCause returns the reason that the sandbox is being stopped under a command that began at started, or nil.
// stopping means that the sandbox is known to be stopping.
//
// The guest sends such a command SIGTERM itself, so no signal passes through this process. Whoever stops a sandbox
// first records that in its session, and the answer comes from there, which works with a guest of any version.
func (s *Sandbox) StopCause(started time.Time, stopping bool) error {
	if s.dir.KillRequested() {
		return KilledError()
	}
	if !s.role.isShared() && !s.role.attached {
		return nil
	}
	kept, err := s.dir.ReadKept()
	if err != nil {
		return nil
	}
	if kept == nil {
		return s.removalCause(stopping)
	}
	resume := hintCommand("resume", s.ID()) + " starts it again"
	if kept.Restart != nil {
		resume += ", and " + hintCommand("restart", s.ID()) + " also runs its detached command"
	}
	// The record of a hibernation stays if something other than `sandbox resume` starts the sandbox.
	wasHibernatedBefore := s.role.isShared() && s.role.kept.Hibernation != ""
	if kept.Hibernation == provider.Stop && (stopping || !wasHibernatedBefore) {
		if s.dir.IsRestarting() {
			err := errors.New("the sandbox was stopped for a restart")
			return session.EndError{Err: err, Reason: session.Hibernated}
		}
		return session.EndError{Err: hint.New("the sandbox was hibernated", resume), Reason: session.Hibernated}
	}
	if kept.Deadline.IsZero() || time.Now().Before(kept.Deadline) {
		return nil
	}
	// The owner's command has the deadline as its own timeout. A command that started well after the deadline is in a
	// sandbox that outlived it, because the guest's timer stands still while the machine sleeps.
	ranIntoDeadline := s.role.attached && started.Before(kept.Deadline.Add(client.Grace))
	if stopping || ranIntoDeadline {
		return session.EndError{Err: hint.New("the sandbox reached its timeout", resume), Reason: session.TimedOut}
	}
	return nil
}

// removalCause is StopCause for a sandbox that is not shared, or that is no longer shared.
func (s *Sandbox) removalCause(stopping bool) error {
	if !s.role.attached {
		return nil
	}
	if s.role.isShared() && !s.role.kept.AutoRemove {
		return KilledError() // Nothing else removes a kept sandbox.
	}
	ownerIsDone := s.role.isShared() || s.dir.IsEnding() || !s.dir.Alive()
	if !stopping || !ownerIsDone {
		return nil
	}
	err := hint.New("the sandbox was removed, because its first command ended or it was killed", keepHint)
	return session.EndError{Err: err, Reason: session.SandboxStopped}
}
