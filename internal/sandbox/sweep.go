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
	"parallel-cc/internal/workspace"
)

// selfRemovalTime is how long a sandbox that a provider.Releaser has released may take to go.
const selfRemovalTime = 2 * time.Second

// Leftover is what remains of a run whose owner is dead.
type Leftover struct {
	ID provider.ID `json:"sessionId"`
	// Sandbox is the provider's name for the run's sandbox, if that remains too.
	Sandbox string `json:"sandboxId,omitempty"`
	// Checkout is set if the run has pending changes for that checkout, and therefore stays.
	Checkout string `json:"worktreePath,omitempty"`
}

// sweeper finds the leftovers of one state directory on one provider. It never touches a run that is alive or stopped,
// a kept sandbox, or a sandbox of another state directory.
type sweeper struct{ manager Manager }

// Leftovers lists what Prune would deal with on the manager's Provider, and changes nothing.
func (m Manager) Leftovers(ctx context.Context) ([]Leftover, error) {
	return sweeper{manager: m}.forEach(ctx, func(left Leftover, dead *session.Session) (Leftover, error) {
		if dead == nil {
			return left, nil
		}
		if work, _ := workspace.LoadRecord(dead.Dir.WorkspaceDir()); work != nil && work.Status.AwaitsUser {
			left.Checkout = work.Checkout
		}
		return left, nil
	})
}

// sweep tears down the leftovers. With leaveChanges it applies nothing, as befits the sweep of a run, which must not
// change any checkout but its own.
func (s sweeper) sweep(ctx context.Context, what disposition) ([]Leftover, error) {
	_, _ = s.manager.State.History().Expire(session.Retention) // The next sweep tries again.
	return s.forEach(ctx, func(left Leftover, dead *session.Session) (Leftover, error) {
		if dead == nil {
			return left, s.manager.Provider.Destroy(ctx, left.ID)
		}
		return s.tearDown(ctx, left, dead, what)
	})
}

func (s sweeper) tearDown(
	ctx context.Context, left Leftover, dead *session.Session, what disposition,
) (Leftover, error) {
	work, err := workspace.LoadRecord(dead.Dir.WorkspaceDir())
	if err != nil {
		return left, withDiscardHint(left.ID, err)
	}
	t := s.manager.newTeardown(dead, work)
	t.hasSandbox = left.Sandbox != ""
	t.interruptible = true
	if err := t.unshare(ctx); err != nil {
		return left, err
	}
	if err := t.runAndClose(ctx, leaveChanges); err != nil || !t.changesRemain {
		return left, err
	}
	if what != leaveChanges && !work.Status.AwaitsUser {
		if changesRemain, err := s.manager.recoverKilledRun(ctx, dead, work); !changesRemain {
			return left, err
		}
	}
	left.Checkout = work.Checkout
	return left, nil
}

func withDiscardHint(id provider.ID, err error) error {
	return hint.With(err, hintCommand("discard", id)+" deletes that run and any changes that it has")
}

// visitor deals with one leftover, and returns it as it should be reported. dead is nil if only the sandbox remains.
type visitor func(left Leftover, dead *session.Session) (Leftover, error)

// forEach visits each leftover while it owns the leftover's session. It goes on after an error.
func (s sweeper) forEach(ctx context.Context, visit visitor) ([]Leftover, error) {
	candidates, err := s.candidates(ctx)
	if err != nil {
		return nil, err
	}
	var visited []Leftover
	var errs []error
	for _, candidate := range candidates {
		dead, isLeftover, err := s.claim(ctx, candidate)
		if !isLeftover {
			errs = append(errs, err)
			continue
		}
		left, err := visit(candidate.Leftover, dead)
		if dead != nil {
			dead.Release()
		}
		switch {
		case err == nil:
			visited = append(visited, left)
		case !errors.Is(err, errKept): // A hibernation may have made the sandbox kept just now.
			errs = append(errs, err)
		}
	}
	return visited, errors.Join(errs...)
}

// candidate is a session or a sandbox that may be a leftover.
type candidate struct {
	Leftover
	active bool
}

// candidates returns every sandbox of this state directory, followed by every session that has no sandbox.
func (s sweeper) candidates(ctx context.Context) ([]candidate, error) {
	owner, err := s.manager.State.OwnerLabel()
	if err != nil || owner == "" {
		return nil, err
	}
	ids, err := s.manager.State.Sessions().IDs()
	if err != nil {
		return nil, err
	}
	instances, err := s.manager.Provider.List(ctx, owner)
	if err != nil {
		return nil, err
	}
	var candidates []candidate
	hasSandbox := map[provider.ID]bool{}
	for _, instance := range instances {
		hasSandbox[instance.ID] = true
		candidates = append(candidates, candidate{
			Leftover: Leftover{ID: instance.ID, Sandbox: instance.Handle},
			active:   isActive(instance),
		})
	}
	for _, id := range ids {
		if !hasSandbox[id] {
			candidates = append(candidates, candidate{Leftover: Leftover{ID: id}})
		}
	}
	return candidates, nil
}

// claim decides whether a candidate is a leftover, and if so takes its session. The session is nil if there is none.
func (s sweeper) claim(ctx context.Context, c candidate) (dead *session.Session, isLeftover bool, err error) {
	if s.manager.State.Session(c.ID).StaysKept() {
		return nil, false, nil
	}
	dead, err = s.manager.State.Sessions().Claim(c.ID)
	if errors.Is(err, session.ErrBusy) {
		return nil, false, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		// A sandbox without a session is either removing itself, which takes a moment after its run has returned, or
		// is the result of a create request that completed after its run was killed. The latter never started.
		return nil, c.Sandbox != "" && !c.active && s.isStillInactive(ctx, c.ID), nil
	}
	if err != nil {
		return nil, false, err
	}
	if dead.Version > session.RecordVersion || !s.manager.reaches(ctx, dead.Record) {
		dead.Release() // It is for a newer parallel-cc, or for the sweep of another provider.
		return nil, false, nil
	}
	return dead, true, nil
}

// isActive reports whether a sandbox is running, or is being removed by its provider.
func isActive(instance provider.Instance) bool {
	return instance.State == provider.Running || instance.State == provider.Paused || instance.Removing
}

// isStillInactive distinguishes a leftover sandbox from one whose run has finished since the sandboxes were listed.
// It waits a while for a stopped one, because Podman does not say that it is about to remove a container.
func (s sweeper) isStillInactive(ctx context.Context, id provider.ID) bool {
	const interval = 100 * time.Millisecond
	deadline := time.Now().Add(selfRemovalTime)
	owner, _ := s.manager.State.OwnerLabel()
	for {
		instances, _ := s.manager.Provider.List(ctx, owner)
		index := slices.IndexFunc(instances, func(instance provider.Instance) bool { return instance.ID == id })
		if index < 0 || isActive(instances[index]) {
			return false
		}
		mayRemoveItself := instances[index].State == provider.Stopped && !instances[index].VolumeOnly
		if !mayRemoveItself || time.Now().After(deadline) {
			return true
		}
		if provider.Wait(ctx, interval) != nil {
			return false
		}
	}
}
