package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// Restarted is a sandbox that has been stopped and started again, and whose session this process now owns. Its command
// takes the place of the first one in the session's record. The caller must call Close.
type Restarted struct {
	Command StoredCommand
	session *session.Session
}

// CanRestart reports whether the sandbox has a command for Restart.
func (h *Handle) CanRestart() bool { return h.Kept != nil && h.Kept.Restart != nil }

// Restart ends every process of the sandbox, starts it again, and returns the command that is to run in it. As after a
// hibernation, the sandbox is kept from then on.
func (h *Handle) Restart(ctx context.Context) (*Restarted, error) {
	unlock, err := h.lockRestart()
	if err != nil {
		return nil, err
	}
	defer unlock()
	before, err := newHibernation(ctx, h, "restart a sandbox")
	if err != nil {
		return nil, err
	}
	if !h.CanRestart() {
		return nil, h.nothingToRestartError(before.status)
	}
	// The command is read first, so that a server is not stopped if it cannot be started again.
	keptProcesses, err := before.resume(ctx)
	if err != nil {
		return nil, err
	}
	command, err := h.readStoredCommand(ctx)
	if err != nil {
		return nil, err
	}
	if keptProcesses {
		if err := h.stopForRestart(ctx); err != nil {
			return nil, err
		}
	}
	owned, err := h.claimFromOwner(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, justEndedError(h.ID)
	}
	if err != nil {
		return nil, err
	}
	if keptProcesses {
		if err := h.resumeForRestart(ctx); err != nil {
			owned.Release()
			return nil, err
		}
	}
	return &Restarted{Command: command, session: owned}, nil
}

// lockRestart refuses a second restart, which would wait in vain for the first one's command to end.
func (h *Handle) lockRestart() (unlock func(), err error) {
	unlock, err = h.Dir().TryLockRestart()
	switch {
	case errors.Is(err, session.ErrBusy):
		return nil, hint.New("sandbox "+h.ID.Short()+" is already being restarted", "see "+hintCommand("status", h.ID))
	case errors.Is(err, fs.ErrNotExist): // The session has ended, which its status will explain.
		return func() {}, nil
	}
	return unlock, err
}

func (h *Handle) nothingToRestartError(status Status) error {
	remedy := "start a command with " + detachedExecHint(h.ID)
	if status.State != Running {
		remedy = "start the sandbox with " + hintCommand("resume", h.ID) + ", and then " + remedy
	}
	return hint.New("sandbox "+h.ID.Short()+" has no command to restart: only a command that was started with "+
		"--detach, and without the model, --ssh-key, an npm flag or a descriptor, can be run again", remedy)
}

func (h *Handle) stopForRestart(ctx context.Context) error {
	running, err := newHibernation(ctx, h, "restart a sandbox")
	if err != nil {
		return err
	}
	running.endsProcesses = true
	_, err = running.suspend(ctx, false)
	return err
}

// resumeForRestart first gives the processes that forwarded the sandbox's ports a moment to release them.
func (h *Handle) resumeForRestart(ctx context.Context) error {
	const attempts, interval = 100, 20 * time.Millisecond
	for i := 0; i < attempts && len(h.Dir().Ports()) > 0; i++ {
		if err := provider.Wait(ctx, interval); err != nil {
			return err
		}
	}
	_, err := h.Resume(ctx)
	return err
}

// RecordStart makes the session's record show that this process is running the given program.
func (r *Restarted) RecordStart(program string) error {
	if r.session.LoadErr != nil {
		return errors.Join(errors.New("cannot record the restart"), r.session.LoadErr)
	}
	r.session.PID = os.Getpid()
	r.session.Program = program
	r.session.Prompt = ""
	r.session.Detached = true
	r.session.End = nil
	return r.session.Save()
}

// RecordEnd records how the command ended.
func (r *Restarted) RecordEnd(end session.End) {
	r.session.End = &end
	_ = r.session.Save() // Without a recorded end, the run shows as failed.
}

// Close gives up the session, and leaves the sandbox running.
func (r *Restarted) Close() { r.session.Release() }
