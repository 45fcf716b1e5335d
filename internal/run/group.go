package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// Group is what the tasks of a batch share. It has a session of its own, with
// no sandbox, so that a sweep removes its snapshot and its pins after a kill.
type Group struct {
	run      *run
	snapshot *workspace.Snapshot
	masker   *secret.Masker
	// began is in the names of automatic branches.
	began time.Time
	// remote is set once a task has found that the engine cannot see our files.
	remote  atomic.Bool
	pushing sync.Mutex
}

// OpenGroup refuses a request that no task could carry out, and takes the
// snapshot of the checkout. Its session is listed only if request detaches.
func (r Runner) OpenGroup(ctx context.Context, request Request, tasks int) (_ *Group, err error) {
	request.adoptPrompt()
	current := &run{homecoming: homecoming{Runner: r}, Request: request}
	if err = current.makePlan(ctx); err != nil {
		return nil, err
	}
	current.holdBack()
	if _, err = current.approaches(); err != nil {
		return nil, err
	}
	r.recoverCheckout(ctx, request.Checkout.Top)
	current.session, err = r.Store.Begin(ctx, session.Record{
		Provider: r.Provider.Name(), Engine: current.record(ctx).Engine, Checkout: request.Checkout.Top, Name: request.Name, Labels: request.Config.Sandbox.Labels,
		Program: fmt.Sprintf("(a batch of %d)", tasks), Tasks: tasks, Detached: request.Detach != nil, Logged: request.Detach != nil,
	})
	if err != nil {
		return nil, err
	}
	g := &Group{run: current, began: time.Now(), masker: secret.NewMasker(secret.Texts(current.plan.named))}
	if err := g.furnish(ctx); err != nil {
		_ = current.remove(ctx) // or else the next sweep does
		return nil, err
	}
	return g, nil
}

func (g *Group) furnish(ctx context.Context) error {
	r := g.run
	work, err := r.openWork(ctx, true)
	if err == nil {
		_, err = work.Mounts()
	}
	if err == nil && r.Delivery.Branch != "" {
		_, err = r.checkDelivery(ctx, work)
	}
	if err == nil {
		g.snapshot, err = work.Snapshot(ctx, r.plan.Workdir, r.Log)
	}
	if err != nil {
		return err
	}
	r.announce(work)
	r.work = work
	if err = work.Pin(ctx, string(r.session.ID)); err == nil && r.session.Logged {
		err = r.openMaskedLog(g.masker)
	}
	if err != nil {
		g.snapshot.Close()
		return err
	}
	if r.log != nil {
		r.Log.Tee(r.log.Messages())
	}
	r.sweepInBackground(ctx)
	return nil
}

// ID is that of the group's own session.
func (g *Group) ID() provider.ID { return g.run.session.ID }

// Log takes the output of a batch that is detached. It is nil for any other.
func (g *Group) Log() io.WriteCloser {
	if g.run.log == nil {
		return nil
	}
	return g.run.log
}

// Masker knows the secrets that no log or report of the batch may hold.
func (g *Group) Masker() *secret.Masker { return g.masker }

// Condemned reports whether `sandbox kill` has been given the group's id.
func (g *Group) Condemned() bool { return g.run.Store.Condemned(g.ID()) }

// Close comes after the last task.
func (g *Group) Close(ctx context.Context, exitCode int) error {
	g.snapshot.Close()
	g.run.awaitSweep(ctx)
	g.run.recordEnd(Result{Outcome: Outcome{ExitCode: exitCode}}, nil)
	if err := g.run.remove(ctx); err != nil {
		return errors.Join(errors.New("clean-up is left to the next run"), err)
	}
	return nil
}
