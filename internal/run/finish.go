package run

import (
	"context"
	"errors"
	"time"

	"parallel-cc/internal/session"
)

// teardownTimeout bounds the wait for an engine to remove a sandbox.
const teardownTimeout = 30 * time.Second

// sweepPatience is how long a finished run waits for its sweep. The next takes it up.
const sweepPatience = 3 * time.Second

// impatience is how long work still gets to come home after a signal. A further
// Ctrl-C is more likely that than a wish to leave a mess.
const impatience = 3 * time.Second

// recordEnd stores nothing for a run that is about to leave no trace.
func (r *run) recordEnd(result Result, err error) {
	end := &session.End{At: time.Now().UTC(), ExitCode: result.ExitCode, TimedOut: result.TimedOut}
	if interrupted, ok := errors.AsType[InterruptedError](err); ok {
		end.ExitCode = interrupted.Signal.ExitCode()
	} else if err != nil {
		end.ExitCode = ExitFailure
	}
	if r.session.End = end; r.session.Logged {
		_ = r.session.Save() // without it, the run shows as failed
	}
}

func (r *run) disconnect() {
	if r.box != nil {
		_ = r.box.Close()
		r.box = nil
	}
}

// sweepInBackground overlaps the sweep with the sandbox's start and its command.
func (r *run) sweepInBackground(ctx context.Context) {
	r.swept = make(chan struct{})
	go func() {
		defer close(r.swept)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), teardownTimeout)
		defer cancel()
		swept, err := r.sweep(ctx, false)
		if len(swept) > 0 || err != nil {
			r.Log.Debugf("swept up after %d earlier runs (error: %v)", len(swept), err)
		}
	}()
}

func (r *run) awaitSweep(ctx context.Context) {
	if r.swept != nil {
		select {
		case <-r.swept:
		case <-time.After(sweepPatience):
		case <-ctx.Done():
		}
	}
}

// finish brings the work home and removes the sandbox. Only the first can fail
// the run: a sandbox that stays is left to a sweep, with a warning.
func (r *run) finish(ctx context.Context, signals *signals, result *Result, succeeded bool) (err error) {
	var removal error
	stays := false
	_ = signals.interrupt(ctx, impatience, func(ctx context.Context) error {
		if r.work != nil {
			r.commit(ctx, result, succeeded)
			if stays, err = r.leave(ctx, result); stays {
				return nil
			}
			if r.work.Copy && r.hasCompany(ctx) {
				r.disconnect() // so that it is stopped first, and nothing changes what is collected
			}
			err = r.collect(ctx, r.box)
		}
		r.Log.Debugf("the command has ended, and its files are here")
		// Before the private git directory is read, so that nothing still writes it.
		ended := r.endWarm(ctx)
		if r.disconnect(); !ended {
			removal = r.vacate(ctx)
		}
		if r.work != nil && err == nil {
			if r.Agent {
				result.Review = new(r.work.Review(ctx))
			}
			r.export(ctx, result)
			err = r.land(ctx, r.NoApply, false)
		}
		if removal == nil {
			r.awaitSweep(ctx)
		}
		return nil
	})
	if stays {
		r.disconnect()
		r.session.Release()
		return err
	}
	left := false
	if r.work != nil {
		left, err = r.settle(ctx, err)
	}
	if left || removal != nil {
		_ = r.session.Save() // for how it ended
		r.session.Release()
	} else {
		removal = r.session.Remove()
	}
	if removal != nil {
		r.Log.Warnf("clean-up is left to the next run, or to `parallel-cc sandbox prune`: %v", removal)
	}
	r.Log.Debugf("finished")
	return err
}
