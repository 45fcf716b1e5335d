package run

import (
	"errors"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

func killedError() error { return endError{errors.New("the sandbox was killed"), session.Killed} }

// shutdownCause returns why the sandbox is being stopped under a command that
// began at started, or nil. stopping means that the sandbox is known to be.
//
// The guest sends the command TERM itself, so no signal passes through this
// process. Whoever stops a sandbox notes that in its session first, and the
// answer comes from there, which works with a guest of any version.
func (r *run) shutdownCause(started time.Time, stopping bool) error {
	id := r.session.ID
	if r.Store.Condemned(id) {
		return killedError()
	}
	if !r.shared && r.joined == nil {
		return nil
	}
	kept, err := r.Store.ReadKept(id)
	if err != nil {
		return nil
	}
	if kept == nil {
		return r.removalCause(stopping)
	}
	resume := "`parallel-cc sandbox resume " + id.Short() + "` starts it again"
	// The note stays if the sandbox is started by other means than resume.
	noteIsOld := r.joined != nil && r.joined.Sleep != ""
	if kept.Sleep == provider.Stop && (stopping || !noteIsOld) {
		return endError{hint.New("the sandbox was hibernated", resume), session.Hibernated}
	}
	if kept.Deadline.IsZero() || time.Now().Before(kept.Deadline) {
		return nil
	}
	// The first command has the deadline as its own timeout. A sandbox outlives
	// its deadline if the machine has slept, since the guest's timer then stands still.
	if stopping || (r.joined != nil && started.Before(kept.Deadline.Add(client.Grace))) {
		return endError{hint.New("the sandbox has reached its timeout", resume), session.TimedOut}
	}
	return nil
}

// removalCause is shutdownCause for an exec whose sandbox is not kept, or not any more.
func (r *run) removalCause(stopping bool) error {
	if r.joined == nil {
		return nil
	}
	if r.shared && !r.joined.Tethered { // nothing else removes a kept sandbox
		return killedError()
	}
	if stopping && (r.shared || r.Store.IsEnding(r.session.ID) || !r.Store.Alive(r.session.ID)) {
		ended := hint.New("the sandbox has ended, with its first command or by a kill", "one that is made with --keep outlasts its first command")
		return endError{ended, session.SandboxStopped}
	}
	return nil
}
