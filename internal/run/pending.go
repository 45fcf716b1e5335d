package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// Pending is a run whose work has not come home: a finished one, which is held
// until Release, or a kept one.
type Pending struct {
	homecoming
	loadErr error
	kept    *Handle
}

// Pending returns the session's work.
func (h *Handle) Pending(ctx context.Context) (*Pending, error) {
	if h.Finished {
		return nil, hint.New("no work of the run "+h.ID.Short()+" waits", "it has come home to "+h.Checkout)
	}
	if h.Kept != nil && !h.Store.Condemned(h.ID) && (!h.Kept.Tethered || h.Store.Alive(h.ID)) {
		home, err := h.homecoming()
		return &Pending{*home, err, h}, nil
	}
	found, err := h.Store.ClaimWithin(ctx, h.ID, 100*time.Millisecond)
	if errors.Is(err, session.ErrBusy) {
		return nil, hint.New(fmt.Sprintf("the run %s is still going", h.ID.Short()), "wait for it to end")
	}
	if err != nil {
		return nil, err
	}
	p := &Pending{homecoming: homecoming{Runner: h.Runner, session: found}}
	p.work, p.loadErr = loadWork(found)
	if err := p.retire(ctx); err != nil {
		p.Release()
		return nil, cmp.Or(h.check(), err)
	}
	return p, nil
}

// ID is the session's.
func (p *Pending) ID() provider.ID { return p.session.ID }

// Release lets others have the session.
func (p *Pending) Release() {
	if p.kept == nil {
		p.session.Release()
	}
}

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
	if p.kept != nil {
		return p.diffKept(ctx, out, args)
	}
	if p.work.NeedsSandbox() {
		if err := errors.Join(p.collect(ctx, nil), p.vacate(context.WithoutCancel(ctx))); err != nil {
			return nil, err
		}
		p.work.Waiting = true // whoever looks wants to decide
		if err := p.work.Pin(ctx, string(p.ID())); err != nil {
			return nil, err
		}
	}
	return p.work.PendingRefs(), p.work.Diff(ctx, out, args...)
}

// withKept connects only for a copy.
func (p *Pending) withKept(ctx context.Context, use func(*client.Sandbox) error) error {
	if !p.work.Copy {
		return use(nil)
	}
	box, err := p.kept.Connect(ctx)
	if err != nil {
		return err
	}
	defer box.Close()
	return use(box)
}

// diffKept stores the patch first, so that a pager keeps no other command waiting.
func (p *Pending) diffKept(ctx context.Context, out io.Writer, args []string) (refs []string, err error) {
	patch, err := fsutil.NewScratch(p.session.Dir)
	if err != nil {
		return nil, err
	}
	defer patch.Discard()
	err = p.withKept(ctx, func(box *client.Sandbox) error {
		return p.peek(ctx, box, func() error {
			refs = p.work.PendingRefs()
			return p.work.Diff(ctx, patch, args...)
		})
	})
	if err == nil {
		_, err = io.Copy(out, io.NewSectionReader(patch, 0, math.MaxInt64))
	}
	return refs, err
}

// Apply brings the work home.
func (p *Pending) Apply(ctx context.Context, force bool) (workspace.Result, error) {
	if err := p.check(); err != nil {
		return workspace.Result{}, err
	}
	if how := applying; p.kept != nil {
		if force {
			how = forcing
		}
		err := p.withKept(ctx, func(box *client.Sandbox) error { return p.sync(ctx, box, how) })
		return p.result, err
	}
	_, err := p.recover(ctx, false, force)
	return p.result, err
}

// Discard deletes the work for good.
func (p *Pending) Discard(ctx context.Context) error {
	if p.kept != nil {
		return hint.New("the sandbox "+p.ID().Short()+" is kept", "end it with `parallel-cc sandbox kill` first; work that cannot come home then waits")
	}
	if p.work == nil || !p.work.Waiting {
		if err := p.Provider.Destroy(ctx, p.ID()); err != nil {
			return err
		}
	}
	return p.remove(ctx)
}
