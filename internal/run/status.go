package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// State is how a sandbox stands, by its back end's account.
type State string

// The states.
const (
	// Created is a sandbox that was made, and has not been started.
	Created    State = "created"
	Running    State = "running"
	Hibernated State = "hibernated"
	Exited     State = "exited"
	// Vanished is one that went without our doing.
	Vanished State = "vanished"
	// Unknown is one whose engine cannot be asked.
	Unknown State = "unknown"
)

// States lists them.
func States() []State { return []State{Running, Exited, Hibernated, Vanished, Created, Unknown} }

// The statuses of a command that the ledger has no use for.
const (
	Initializing budget.Status = "INITIALIZING"
	// Stopped is for one that a hibernation ended, which is no failure.
	Stopped budget.Status = "STOPPED"
)

// Status is a session's record, checked against its back end.
type Status struct {
	session.Record
	State   State
	Command budget.Status
	Kept    bool
	// Attached means that the process which began it is alive.
	Attached bool
	// Pending means that work waits for the user.
	Pending  bool
	Sleep    provider.HibernateMethod
	Deadline time.Time
	Ports    []forward.Port
	// Parked holds the run's commits that have yet to be merged, and Execs its detached commands.
	Parked []session.ParkedRef
	Execs  []ExecStatus
	// exists means that the back end has the sandbox.
	exists bool
	// expiry is set for a back end that keeps files only for a while.
	expiry string
	// replaced is a hidden or read-only host path whose mount a stopped sandbox has lost.
	replaced string
}

// Status asks the back end.
func (h *Handle) Status(ctx context.Context) (Status, error) {
	if err := h.check(); err != nil || h.Finished || h.Container != "" {
		return h.status(ctx, nil, ""), err
	}
	instance, err := h.backEnd().Inspect(ctx, h.ID)
	if errors.Is(err, provider.ErrNotFound) {
		return h.status(ctx, nil, locationOf(ctx, h.backEnd())), nil
	}
	return h.status(ctx, &instance, ""), err
}

// Usage is zero if the back end cannot tell.
func (h *Handle) Usage(ctx context.Context, status Status) (*provider.Usage, error) {
	meter := h.backEnd().Features().Meter
	if meter == nil || !status.exists {
		return nil, nil
	}
	usage, err := meter.Measure(ctx, h.ID)
	if errors.Is(err, provider.ErrNotFound) {
		return nil, nil
	}
	return &usage, err
}

// List returns every session, newest first. If a back end cannot be asked, it
// returns that error too, and the state of those that it may have is Unknown.
func (r Runner) List(ctx context.Context) (all []Status, unreachable, err error) {
	owner, err := r.Store.Owner()
	if err != nil || owner == "" {
		return nil, nil, err
	}
	// The records first: a sandbox comes after its record, and goes before it.
	records, err := r.Store.Records(true)
	if err != nil {
		return nil, nil, err
	}
	records = slices.DeleteFunc(records, func(record session.Record) bool { return record.Tasks > 0 && !record.Detached })
	byID, locations := map[provider.ID]*provider.Instance{}, map[provider.Provider]string{}
	for _, there := range r.places(ctx, records) {
		instances, err := there.Provider.List(ctx, owner)
		if unreachable = errors.Join(unreachable, err); err == nil {
			locations[there.Provider] = locationOf(ctx, there.Provider)
		}
		for i, instance := range instances {
			if !instance.VolumeOnly {
				byID[instance.ID] = &instances[i]
			}
		}
	}
	all = make([]Status, 0, len(records))
	for _, record := range records {
		h := r.Open(ctx, record)
		location, answered := locations[h.backEnd()]
		status := h.status(ctx, byID[record.ID], location)
		if record.OnlyParked && !status.Pending {
			continue
		}
		if !record.Finished && record.Container == "" && (!answered || !h.has(ctx, record)) {
			status.State = Unknown
		}
		all = append(all, status)
	}
	return all, unreachable, nil
}

// status takes a nil instance for one that the back end at location does not have.
func (h *Handle) status(ctx context.Context, instance *provider.Instance, location string) Status {
	s := Status{Record: h.Record, exists: instance != nil, expiry: expiry(h.backEnd(), h.ID)}
	if !h.Finished {
		s.Attached, s.Kept = h.Store.Alive(h.ID), staysKept(h.Store, h.ID)
	}
	if s.Deadline = h.SpareUntil; h.Kept != nil {
		s.Deadline, s.Sleep = h.Kept.Deadline, h.Kept.Sleep
	}
	if s.State = h.absentState(location, s.Attached); instance != nil {
		s.State, s.Sandbox = h.stateOf(instance), instance.Handle
	}
	switch {
	case s.State == Running:
		s.Sleep, s.Ports = "", h.Store.Ports(h.ID)
	case instance != nil && instance.State == provider.Paused:
		s.Sleep = provider.Pause
	case s.State != Hibernated:
		s.Sleep = ""
	}
	if !h.Finished {
		h.describeWork(&s)
	}
	s.Parked = h.Parked(ctx)
	s.Pending = s.Pending || len(s.Parked) > 0
	s.Execs = h.execStatuses()
	s.Command = s.commandStatus()
	return s
}

// describeWork adds what the stored workspace says of a session that has not finished.
func (h *Handle) describeWork(s *Status) {
	work, err := h.loadWork()
	s.Damage = errors.Join(s.Damage, err)
	if work == nil {
		return
	}
	// A kill or a full disk after the command's end leaves no note that its work has not landed.
	abandoned := s.End != nil && !s.Attached && !s.Kept && s.Tasks == 0
	s.Pending = work.Waiting || work.Behind || (abandoned && work.HasWork())
	if s.Kept && s.State == Exited {
		s.replaced = work.ReplacedMountPoint()
	}
}

// absentState is for a sandbox that the back end at location does not have.
func (h *Handle) absentState(location string, attached bool) State {
	switch {
	case (h.Container != "" || h.Tasks > 0) && attached: // and so has its tunnel, or its tasks
		return Running
	case h.OnlyParked, h.Kept == nil && h.End != nil:
		return Exited
	case location != "" && h.Engine != "" && h.Engine != location:
		return Unknown
	case attached && h.Kept == nil && h.Sandbox == "":
		return Created
	}
	return Vanished
}

func (h *Handle) stateOf(instance *provider.Instance) State {
	switch instance.State {
	case provider.Created:
		return Created
	case provider.Running:
		if h.SpareUntil.IsZero() && h.Store.IsStarting(h.ID) {
			return Created
		}
		return Running
	case provider.Paused:
		return Hibernated
	default:
		if h.Kept != nil && h.Kept.Sleep != "" && h.Kept.Sleep != provider.Pause {
			return Hibernated
		}
		return Exited
	}
}

func (s Status) expired() bool {
	return s.State == Exited && !s.Deadline.IsZero() && time.Now().After(s.Deadline)
}

func (s Status) commandStatus() budget.Status {
	switch {
	case s.expired():
		return budget.TimedOut
	case s.End != nil:
		return statusOf(*s.End)
	case !s.Attached:
		return budget.Failed
	case s.State == Created:
		return Initializing
	}
	return budget.Running
}

func statusOf(end session.End) budget.Status {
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

// Lingers reports whether the sandbox has lost its run, and will take its files along when it ends.
func (s Status) Lingers() bool { return s.State == Running && s.expiry != "" && !s.Attached && !s.Kept }

// Explanation puts the state in words.
func (s Status) Explanation() string {
	switch {
	case s.Lingers():
		return "its run was killed; the files are in the sandbox, " + s.expiry
	case s.State == Running:
		return "it is running"
	case s.State == Created && s.Attached:
		return "it is starting"
	case s.State == Created:
		return "it was created, but never became ready"
	case s.State == Hibernated:
		return fmt.Sprintf("it is hibernated, by a %s", s.Sleep)
	case s.State == Unknown:
		return "it is on the engine at " + s.Engine
	case s.State == Vanished:
		return "it has vanished from its engine"
	case s.expired():
		return "it stopped at its timeout"
	case s.replaced != "":
		return "it has exited; " + s.replaced + " was replaced or deleted, which ends a sandbox that has it hidden or read-only"
	case !s.exists:
		return "it has exited, and was removed"
	}
	return "it has exited"
}
