package run

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// Leftover is what remains of a run whose owner is dead.
type Leftover struct {
	ID provider.ID `json:"sessionId"`
	// Sandbox is the back end's name for its sandbox, if that remains too.
	Sandbox string `json:"sandboxId,omitempty"`
}

// Leftovers lists what Sweep would remove.
func Leftovers(ctx context.Context, p provider.Provider, store session.Store) ([]Leftover, error) {
	return visitLeftovers(ctx, p, store, func(Leftover, *session.Session) error { return nil })
}

// Sweep removes the remains of this state directory's dead runs. It never
// touches a run that is alive or stopped, or one of another state directory.
func Sweep(ctx context.Context, p provider.Provider, store session.Store) ([]Leftover, error) {
	return visitLeftovers(ctx, p, store, func(left Leftover, dead *session.Session) error {
		if left.Sandbox != "" {
			if err := p.Destroy(ctx, left.ID); err != nil {
				return err
			}
		}
		if dead == nil {
			return nil
		}
		return dead.Remove()
	})
}

// visitLeftovers holds each dead session while it is visited. A session is nil
// if only its sandbox remains.
func visitLeftovers(ctx context.Context, p provider.Provider, store session.Store, visit func(Leftover, *session.Session) error) ([]Leftover, error) {
	candidates, running, err := listCandidates(ctx, p, store)
	errs := []error{err}
	var visited []Leftover
	for _, left := range candidates {
		dead, err := store.Claim(left.ID)
		switch {
		case errors.Is(err, session.ErrBusy):
			continue
		case errors.Is(err, fs.ErrNotExist):
			// A session comes before its sandbox and outlasts it, so this is a
			// create that outran a kill. Only a running one leaves a doubt.
			if left.Sandbox == "" || slices.Contains(running, left.ID) || !stillThere(ctx, p, left.ID) {
				continue
			}
			err = visit(left, nil)
		case err != nil:
		case dead.Version > session.RecordVersion || (dead.Provider != "" && dead.Provider != p.Name()):
			dead.Release() // not ours to judge
			continue
		default:
			err = visit(left, dead)
			dead.Release()
		}
		if errs = append(errs, err); err == nil {
			visited = append(visited, left)
		}
	}
	return visited, errors.Join(errs...)
}

// stillThere tells a leftover from a run that finished since we listed it.
func stillThere(ctx context.Context, p provider.Provider, id provider.ID) bool {
	_, err := p.Inspect(ctx, id)
	return !errors.Is(err, provider.ErrNotFound)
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
		candidates = append(candidates, Leftover{instance.ID, instance.Handle})
		ids = slices.DeleteFunc(ids, func(id provider.ID) bool { return id == instance.ID })
		if instance.State == provider.Running {
			running = append(running, instance.ID)
		}
	}
	for _, id := range ids {
		candidates = append(candidates, Leftover{ID: id})
	}
	return candidates, running, nil
}

// PruneCaches removes the caches of checkouts that are gone, or with all, every
// cache that no session uses. It returns those checkouts.
func PruneCaches(store session.Store, all bool) ([]string, error) {
	caches, err := store.Caches()
	if err != nil {
		return nil, err
	}
	ids, err := store.List()
	errs := []error{err}
	var pruned []string
	for _, cache := range caches {
		inUse := slices.ContainsFunc(ids, func(id provider.ID) bool { return store.Read(id).Checkout == cache.Checkout })
		if err != nil || inUse || (!all && fsutil.Exists(cache.Checkout)) {
			continue
		}
		if errs = append(errs, cache.Remove()); errs[len(errs)-1] == nil {
			pruned = append(pruned, cache.Checkout)
		}
	}
	return pruned, errors.Join(errs...)
}
