package run

import (
	"context"
	"errors"
	"fmt"
	"io"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// Pending is a finished run whose work has not come home. It is held until Release.
type Pending struct {
	homecoming
	loadErr error
}

// FindPending takes an id, or a unique prefix of one.
func (r Runner) FindPending(prefix string) (*Pending, error) {
	id, err := r.Store.Find(prefix)
	if err != nil {
		return nil, err
	}
	found, err := r.Store.Claim(id)
	if errors.Is(err, session.ErrBusy) {
		return nil, hint.New(fmt.Sprintf("the run %s is still going", id.Short()), "wait for it to end")
	}
	if err != nil {
		return nil, err
	}
	p := &Pending{homecoming: homecoming{Runner: r, session: found}}
	p.work, p.loadErr = workspace.Load(workspaceDir(found))
	return p, nil
}

// ID is the session's.
func (p *Pending) ID() provider.ID { return p.session.ID }

// Release lets others have the session.
func (p *Pending) Release() { p.session.Release() }

func (p *Pending) check() error {
	if p.loadErr == nil && p.work == nil {
		return hint.New(fmt.Sprintf("the run %s ended before its command started", p.ID().Short()), "`parallel-cc sandbox prune` removes it")
	}
	return p.loadErr
}

// Diff writes the waiting changes as a patch, and returns the refs that wait
// with them. args are options of git diff.
func (p *Pending) Diff(ctx context.Context, out io.Writer, args ...string) ([]string, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	if p.work.NeedsSandbox() {
		if err := errors.Join(p.collect(ctx, nil), p.vacate(context.WithoutCancel(ctx))); err != nil {
			return nil, err
		}
		p.work.Waiting = true // whoever looks wants to decide
		if err := p.work.Save(); err != nil {
			return nil, err
		}
	}
	return p.work.PendingRefs(), p.work.Diff(ctx, out, args...)
}

// Apply brings the work home.
func (p *Pending) Apply(ctx context.Context, force bool) (workspace.Result, error) {
	if err := p.check(); err != nil {
		return workspace.Result{}, err
	}
	_, err := p.recover(ctx, false, force)
	return p.result, err
}

// Discard deletes the work for good.
func (p *Pending) Discard(ctx context.Context) error {
	if p.work == nil || !p.work.Waiting {
		if err := p.Provider.Destroy(ctx, p.ID()); err != nil {
			return err
		}
	}
	return p.remove(ctx)
}
