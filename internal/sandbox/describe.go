package sandbox

import (
	"context"
	"errors"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// Status asks the provider about the sandbox. After an error, the result still holds what the session's files say.
func (h *Handle) Status(ctx context.Context) (Status, error) {
	if err := h.checkUndamaged(); err != nil {
		return h.describe(ctx, nil, ""), err
	}
	return h.queryStatus(ctx)
}

// queryStatus is Status that accepts a damaged session.
func (h *Handle) queryStatus(ctx context.Context) (Status, error) {
	if h.Finished || h.Container != "" {
		return h.describe(ctx, nil, ""), nil
	}
	instance, err := h.manager.Provider.Inspect(ctx, h.ID)
	if errors.Is(err, provider.ErrNotFound) {
		return h.describe(ctx, nil, locationOf(ctx, h.manager.Provider)), nil
	}
	return h.describe(ctx, &instance, ""), err
}

// Usage returns the resources that the sandbox uses now, or nil if the provider cannot tell.
func (h *Handle) Usage(ctx context.Context, status Status) (*provider.Usage, error) {
	meter := h.manager.Provider.Features().Meter
	if meter == nil || !status.exists {
		return nil, nil
	}
	usage, err := meter.Measure(ctx, h.ID)
	if errors.Is(err, provider.ErrNotFound) {
		return nil, nil
	}
	return &usage, err
}

// describe combines the session's files with the provider's answer. instance is nil if the provider, at the given
// location, does not have the sandbox.
func (h *Handle) describe(ctx context.Context, instance *provider.Instance, location string) Status {
	dir := h.Dir()
	s := Status{
		Record:        h.Record,
		Deadline:      h.WarmUntil,
		exists:        instance != nil,
		expiryWarning: expiryWarning(h.manager.Provider, h.ID),
	}
	if !h.Finished {
		s.OwnerAlive = dir.Alive()
		s.Kept = dir.StaysKept()
	}
	if h.Kept != nil {
		s.Deadline = h.Kept.Deadline
	}
	if instance != nil {
		s.Sandbox = instance.Handle
		s.State, s.Hibernation = stateOfInstance(h, instance.State)
	} else {
		s.State = stateWithoutInstance(h, location, s.OwnerAlive)
	}
	if s.State == Running {
		s.Ports = dir.Ports()
	}
	if !h.Finished {
		work, err := h.LoadWorkspace()
		s.LoadErr = errors.Join(s.LoadErr, err)
		s.addWorkspace(work)
	}
	s.PendingRefs = h.PendingRefs().List(ctx)
	s.Pending = s.hasPendingChanges || len(s.PendingRefs) > 0
	s.Execs = execStatuses(dir)
	s.Command = s.commandStatus()
	return s
}

func stateOfInstance(h *Handle, state provider.State) (State, provider.HibernateMethod) {
	switch state {
	case provider.Created:
		return Created, ""
	case provider.Running:
		if !h.IsWarm() && h.Dir().IsStarting() {
			return Created, ""
		}
		return Running, ""
	case provider.Paused:
		return Hibernated, provider.Pause
	}
	if h.Kept != nil && h.Kept.Hibernation != "" && h.Kept.Hibernation != provider.Pause {
		return Hibernated, h.Kept.Hibernation
	}
	return Exited, ""
}

// stateWithoutInstance returns the state of a sandbox that the provider, at the given location, does not have.
func stateWithoutInstance(h *Handle, location string, ownerAlive bool) State {
	switch {
	case ownerAlive && (h.Container != "" || h.IsBatch()): // Neither has a sandbox of its own.
		return Running
	case h.OnlyPendingRefs, h.Kept == nil && h.End != nil:
		return Exited
	case location != "" && h.Engine != "" && h.Engine != location:
		return Unknown
	case ownerAlive && h.Kept == nil && h.Sandbox == "":
		return Created
	}
	return Vanished
}

// addWorkspace adds what the stored workspace says. work may be nil.
func (s *Status) addWorkspace(work *workspace.Record) {
	if work == nil {
		return
	}
	// A kill or a full disk after the command's end leaves no record that its changes were not applied.
	abandoned := s.End != nil && !s.OwnerAlive && !s.Kept && !s.IsBatch()
	s.hasWorkspace = true
	s.filesInSandbox = work.NeedsSandbox()
	s.hasPendingChanges = work.Status.AwaitsUser || work.Status.LeftInSandbox ||
		(abandoned && workspace.NewPending(work, string(s.ID)).HasChanges())
	if s.Kept && s.State == Exited {
		s.replacedPath = work.Mounts.ReplacedPoint()
	}
}

func execStatuses(dir session.Dir) []ExecStatus {
	var all []ExecStatus
	for _, exec := range dir.Execs().List() {
		status := budget.Failed
		switch {
		case exec.End != nil:
			status = statusOfEnd(*exec.End)
		case exec.Running:
			status = budget.Running
		}
		all = append(all, ExecStatus{Exec: exec, Status: status})
	}
	return all
}
