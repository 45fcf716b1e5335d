// Package run carries one run from start to finish: prepare, create, execute,
// destroy. It also sweeps up after runs that could not finish.
package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
)

// teardownTimeout bounds the wait for an engine to remove a sandbox.
const teardownTimeout = 30 * time.Second

// Runner holds what every run needs.
type Runner struct {
	Provider provider.Provider
	Store    session.Store
	Streams  terminal.Streams
	Log      provider.Log
}

// Request is one command to run.
type Request struct {
	Config   config.Config
	Checkout workspace.Checkout
	// Args is the program and its arguments. Empty means a shell.
	Args    []string
	NoStdin bool
	// DryRun starts the sandbox, and runs nothing in it.
	DryRun bool
	// KeepStdout sends the command's stdout to stderr, to leave ours for data.
	KeepStdout bool
}

// Result is what is known of a run, also of one that failed.
type Result struct {
	Session provider.ID
	// Sandbox is the back end's own name for it.
	Sandbox string
	Plan    Plan
	Outcome
}

// run is the state of one run in progress.
type run struct {
	Runner
	Request
	plan     Plan
	session  *session.Session
	instance provider.Instance
	box      *sandbox.Sandbox
	swept    chan struct{}
}

// Run handles this process's signals until it returns. However it ends, the
// sandbox is gone or left to the next sweep.
func (r Runner) Run(ctx context.Context, request Request) (result Result, err error) {
	current := &run{Runner: r, Request: request}
	if current.plan, err = current.makePlan(); err != nil {
		return result, err
	}
	signals := listen()
	defer signals.close()

	err = signals.interrupt(ctx, 0, current.start)
	if current.session != nil {
		defer current.finish(ctx, signals)
		result = Result{Session: current.session.ID, Sandbox: current.instance.Handle, Plan: current.plan}
	}
	if err == nil && !request.DryRun {
		result.Outcome, err = current.execute(ctx, signals)
	}
	return result, err
}

// start brings the sandbox up, to where its guest has answered.
func (r *run) start(ctx context.Context) (err error) {
	if r.session, err = r.Store.Begin(r.Provider.Name(), r.Checkout.Top); err != nil {
		return err
	}
	spec, err := r.spec()
	if err != nil {
		return err
	}
	if r.instance, err = r.Provider.Create(ctx, spec); err != nil {
		return err
	}
	r.Log.Status("")
	r.plan.apply(r.instance.Applied)
	r.Log.Debugf("created the sandbox %s, as user %s", spec.ID, r.instance.Applied.User)
	r.sweepInBackground(ctx)
	if r.box, err = sandbox.Connect(ctx, r.Provider, spec.ID); err != nil {
		return err
	}
	r.Log.Debugf("the guest has answered")
	return r.examine(ctx)
}

func (r *run) spec() (spec provider.Spec, err error) {
	spec = r.Config.Spec()
	spec.ID, spec.Scratch, spec.Mounts = r.session.ID, r.session.Dir, r.plan.Mounts
	if spec.Owner, err = r.Store.Owner(); err != nil {
		return spec, fmt.Errorf("read the state directory: %w", err)
	}
	if !r.Config.Sandbox.NoCache {
		spec.Cache, err = r.Store.CacheDir(r.Checkout.Top)
	}
	return spec, err
}

// sweepInBackground overlaps the sweep with the sandbox's start and its command.
func (r *run) sweepInBackground(ctx context.Context) {
	r.swept = make(chan struct{})
	go func() {
		defer close(r.swept)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), teardownTimeout)
		defer cancel()
		removed, err := Sweep(ctx, r.Provider, r.Store)
		if len(removed) > 0 || err != nil {
			r.Log.Debugf("swept up after %d earlier runs (error: %v)", len(removed), err)
		}
	}()
}

// finish only warns of a failure: the command's own result still stands.
func (r *run) finish(ctx context.Context, signals *signals) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), teardownTimeout)
	defer cancel()
	// A further Ctrl-C is more likely impatience than a wish to leave a mess.
	var removal error
	_ = signals.interrupt(ctx, 3*time.Second, func(ctx context.Context) error {
		if r.box != nil {
			_ = r.box.Close()
		}
		removal = r.Provider.Destroy(ctx, r.session.ID)
		if r.swept != nil && removal == nil {
			select {
			case <-r.swept:
			case <-ctx.Done():
			}
		}
		return nil
	})
	if removal != nil {
		r.session.Release()
	} else {
		removal = r.session.Remove()
	}
	if removal != nil && !errors.Is(removal, context.Canceled) {
		r.Log.Warnf("clean-up is left to the next run, or to `parallel-cc sandbox prune`: %v", removal)
	}
	r.Log.Debugf("finished")
}
