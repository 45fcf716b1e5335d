package run

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox/pool"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// Leftover is what remains of a run whose owner is dead.
type Leftover struct {
	ID provider.ID `json:"sessionId"`
	// Sandbox is the back end's name for its sandbox, if that remains too.
	Sandbox string `json:"sandboxId,omitempty"`
	// Checkout is set if it holds work that has not come home, and so stays.
	Checkout string `json:"worktreePath,omitempty"`
}

// Leftovers lists what Prune would deal with.
func (r Runner) Leftovers(ctx context.Context) ([]Leftover, error) {
	return r.visitLeftovers(ctx, func(left *Leftover, dead *session.Session) error {
		if work, _ := loadWork(dead); work != nil && work.Waiting {
			left.Checkout = work.Checkout
		}
		return nil
	})
}

func loadWork(dead *session.Session) (*workspace.Workspace, error) {
	if dead == nil {
		return nil, nil
	}
	return workspace.Load(workspaceDir(dead))
}

// Prune brings home the work of this state directory's dead runs, and removes
// their remains. It never touches a run that is alive or stopped, or one of
// another state directory, and never discards work.
// Of kept sandboxes, it takes only those that have vanished.
func (r Runner) Prune(ctx context.Context) (found []Leftover, err error) {
	all, _, _ := r.List(ctx) // the sweep meets the same errors
	for _, status := range all {
		if !status.Kept || status.Attached || status.Damage != nil || status.State != Vanished {
			continue
		}
		// Asked by its id too, since a list goes by labels, which a setting can change.
		if again, err := r.Open(ctx, status.Record).Status(ctx); err == nil && again.State == Vanished {
			_ = r.Store.Condemn(status.ID)
		}
	}
	r.Store.RemoveAbandoned()
	pool.RemoveAbandoned(r.Store.SpareDir())
	records, _ := r.Store.Records(false)
	places := r.places(ctx, records)
	if !slices.ContainsFunc(places, r.sharesBackEnd) {
		places = append(places, r)
	}
	for _, there := range places {
		swept, sweepErr := there.sweep(ctx, true)
		found, err = append(found, swept...), errors.Join(err, sweepErr)
	}
	return found, err
}

// sweep leaves work where it is unless recovering: a run should not change
// another checkout than its own.
func (r Runner) sweep(ctx context.Context, recovering bool) ([]Leftover, error) {
	_, _ = r.Store.Expire(session.Retention) // the next sweep tries again
	return r.visitLeftovers(ctx, func(left *Leftover, dead *session.Session) error {
		work, err := loadWork(dead)
		if err != nil {
			return hint.With(err, "`parallel-cc sandbox discard "+left.ID.Short()+"` deletes that run, with any work")
		}
		if dead == nil { // only its sandbox remains
			return r.Provider.Destroy(ctx, left.ID)
		}
		h := homecoming{Runner: r, session: dead, work: work}
		if err = h.retire(ctx); err == nil && left.Sandbox != "" {
			err = h.vacate(ctx)
		}
		switch {
		case err != nil:
			return err
		case work == nil || (!work.Waiting && !work.HasWork()):
			return h.remove(ctx)
		case recovering && !work.Waiting:
			if stays, err := h.recoverKilled(ctx); !stays {
				return err
			}
		}
		left.Checkout = work.Checkout
		return nil
	})
}

// recoverKilled only tells of work that stays, since its caller has a job of its own.
func (h *homecoming) recoverKilled(ctx context.Context) (stays bool, err error) {
	if stays, err = h.recover(ctx, h.work.NoApply, false); errors.Is(err, provider.ErrFilesGone) {
		h.Log.Alertf("the work of the run %s, which was killed, is lost: %v", h.session.ID.Short(), err)
		return false, nil
	}
	if stays && err != nil {
		h.Log.Alertf("%v; %s", err, hint.Of(err))
	} else if !stays {
		h.Log.Infof("recovered the work of the run %s, which was killed", h.session.ID.Short())
	}
	return stays, err
}

// recoverCheckout brings home what killed runs on one checkout left.
func (r Runner) recoverCheckout(ctx context.Context, checkout string) {
	ids, _ := r.Store.List() // Begin reports a state directory that cannot be read
	for _, id := range ids {
		if record := r.Store.Read(id); record.Checkout != checkout || record.Provider != r.Provider.Name() || staysKept(r.Store, id) {
			continue
		}
		dead, err := r.Store.Claim(id)
		if err != nil {
			continue
		}
		work, _ := loadWork(dead)
		if h := (homecoming{Runner: r.at(ctx, dead.Record), session: dead, work: work}); work != nil && h.retire(ctx) == nil && !work.Waiting && work.HasWork() {
			_, _ = h.recoverKilled(ctx) // the sweep retries a removal
		}
		dead.Release()
	}
}

// visitLeftovers holds each dead session while it is visited. A session is nil
// if only its sandbox remains.
func (r Runner) visitLeftovers(ctx context.Context, visit func(*Leftover, *session.Session) error) ([]Leftover, error) {
	p, store := r.Provider, r.Store
	candidates, running, err := listCandidates(ctx, p, store)
	errs := []error{err}
	var visited []Leftover
	for _, left := range candidates {
		if staysKept(store, left.ID) {
			continue
		}
		dead, err := store.Claim(left.ID)
		switch {
		case errors.Is(err, session.ErrBusy):
			continue
		case errors.Is(err, fs.ErrNotExist):
			// A session comes before its sandbox and outlasts it, so this is a
			// create that outran a kill. Only a running one leaves a doubt.
			if left.Sandbox == "" || slices.Contains(running, left.ID) || !stillThere(ctx, p, store, left.ID) {
				continue
			}
			err = visit(&left, nil)
		case err != nil:
		case dead.Version > session.RecordVersion || !r.has(ctx, dead.Record):
			dead.Release() // not ours to judge
			continue
		default:
			err = visit(&left, dead)
			dead.Release()
		}
		if err == nil {
			visited = append(visited, left)
		} else if !errors.Is(err, errKept) { // as it has just come to be
			errs = append(errs, err)
		}
	}
	return visited, errors.Join(errs...)
}

func staysKept(store session.Store, id provider.ID) bool {
	return store.IsKept(id) && !store.Condemned(id)
}

// stillThere tells a leftover from a run that finished since we listed it.
func stillThere(ctx context.Context, p provider.Provider, store session.Store, id provider.ID) bool {
	owner, _ := store.Owner()
	instances, _ := p.List(ctx, owner)
	return slices.ContainsFunc(instances, func(instance provider.Instance) bool { return instance.ID == id })
}

func listCandidates(ctx context.Context, p provider.Provider, store session.Store) (candidates []Leftover, running []provider.ID, err error) {
	owner, err := store.Owner()
	if err != nil || owner == "" {
		return nil, nil, err
	}
	ids, err := store.List()
	if err != nil {
		return nil, nil, err
	}
	instances, err := p.List(ctx, owner)
	if err != nil {
		return nil, nil, err
	}
	for _, instance := range instances {
		candidates = append(candidates, Leftover{ID: instance.ID, Sandbox: instance.Handle})
		ids = slices.DeleteFunc(ids, func(id provider.ID) bool { return id == instance.ID })
		if instance.State == provider.Running || instance.State == provider.Paused {
			running = append(running, instance.ID)
		}
	}
	for _, id := range ids {
		candidates = append(candidates, Leftover{ID: id})
	}
	return candidates, running, nil
}
