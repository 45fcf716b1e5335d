package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
)

// CheckRecordsEnd refuses a session that will not record how its command ends.
func (h *Handle) CheckRecordsEnd() error {
	if err := h.checkUndamaged(); err != nil {
		return err
	}
	switch {
	case h.IsWarm():
		return h.checkUsable()
	case h.End != nil, h.Logged && !h.OnlyPendingRefs:
		return nil
	}
	return hint.New("run "+h.ID.Short()+" has no record of its exit code, which only the shell that started it gets",
		"to wait for a run from elsewhere, start it with --detach or --keep")
}

// waitInterval is the pause between two looks at a command that another process runs.
const waitInterval = 30 * time.Millisecond

// Wait returns how a command ended, once its changes have been applied. That is the sandbox's first command. If that
// one was not detached, it is the last that `sandbox exec --detach` started, if any. Call CheckRecordsEnd first.
func (h *Handle) Wait(ctx context.Context) (session.End, error) {
	isFirstDetached := h.Detached && h.Program != ""
	if execs := h.Dir().Execs().List(); len(execs) > 0 && !isFirstDetached && h.Kept != nil {
		return h.waitForExec(ctx, execs[len(execs)-1].Key)
	}
	if h.Finished && h.End != nil {
		return *h.End, nil
	}
	return h.waitForOwner(ctx)
}

func (h *Handle) waitForExec(ctx context.Context, key string) (session.End, error) {
	for {
		execs := h.Dir().Execs().List()
		i := slices.IndexFunc(execs, func(exec session.Exec) bool { return exec.Key == key })
		switch {
		case i < 0: // Only `sandbox kill` deletes the journal of a kept sandbox.
			return killedEnd(), nil
		case !execs[i].Running:
			return h.recordedEnd(execs[i].End)
		}
		if err := provider.Wait(ctx, waitInterval); err != nil {
			return session.End{}, err
		}
	}
}

func (h *Handle) waitForOwner(ctx context.Context) (session.End, error) {
	dir := h.Dir()
	for dir.Alive() {
		if err := provider.Wait(ctx, waitInterval); err != nil {
			return session.End{}, err
		}
	}
	record := dir.ReadRecord()
	if errors.Is(record.LoadErr, fs.ErrNotExist) {
		record = h.manager.State.Sessions().FinishedRecord(h.ID)
	}
	switch {
	case errors.Is(record.LoadErr, fs.ErrNotExist): // Only `sandbox kill` deletes the record of a run with a log.
		return killedEnd(), nil
	case record.LoadErr != nil:
		return session.End{}, record.LoadErr
	}
	return h.recordedEnd(record.End)
}

// recordedEnd interprets the record of a command that is no longer running. end is nil if there is none.
func (h *Handle) recordedEnd(end *session.End) (session.End, error) {
	switch {
	case end == nil:
		return session.End{}, hint.New("the parallel-cc process of run "+h.ID.Short()+" was killed, "+
			"so the command's exit code is not known", "see "+hintCommand("status", h.ID))
	case end.Reason() == session.Killed: // The result does not depend on whether the record has gone yet.
		return killedEnd(), nil
	}
	return *end, nil
}

func killedEnd() session.End {
	return session.End{At: time.Now().UTC(), ExitCode: tunnel.SIGTERM.ExitCode(), StoredReason: session.Killed}
}
