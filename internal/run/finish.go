package run

import (
	"context"
	"errors"
	"time"
)

// teardownTimeout bounds the wait for an engine to remove a sandbox.
const teardownTimeout = 30 * time.Second

// sweepPatience is how long a finished run waits for its sweep. The next takes it up.
const sweepPatience = 3 * time.Second

// impatience is how long work still gets to come home after a signal. A further
// Ctrl-C is more likely that than a wish to leave a mess.
const impatience = 3 * time.Second

// wrapUp does all that follows the command. err is the run's failure so far.
func (r *run) wrapUp(ctx context.Context, signals *signals, result *Result, err error) error {
	r.stopHeeding()
	r.recordEnd(*result, err)
	r.closeAccess(result)
	r.withholdCommit(signals, result)
	sessionStays, finishErr := r.finish(context.WithoutCancel(ctx), signals, result)
	err = errors.Join(err, result.withCause(finishErr))
	r.closeAccount(result, err == nil && result.Succeeded())
	result.Work = r.result
	// The session is held until the push is over, so that a kill can end it, and its failure is recorded.
	if err == nil {
		r.publishIfDue(ctx, signals, result)
	}
	r.reviseEnd(*result, err)
	if sessionStays {
		_ = r.session.Save() // for how it ended
		r.session.Release()
	} else if removal := r.session.Remove(); removal != nil {
		r.warnOfLeftovers(removal)
	}
	r.Log.Debugf("finished")
	return err
}

// recordEnd stores nothing for a run that is about to leave no trace.
func (r *run) recordEnd(result Result, err error) {
	r.session.End = new(endOf(result, err))
	if r.session.Logged {
		_ = r.session.Save() // without it, the run shows as failed
	}
}

// reviseEnd records a failure or an interruption that came after the command had ended.
func (r *run) reviseEnd(result Result, err error) {
	recorded, final := r.session.End, endOf(result, err)
	if final.ExitCode != recorded.ExitCode || final.Reason() != recorded.Reason() {
		r.recordEnd(result, err)
	}
}

func (r *run) warnOfLeftovers(removal error) {
	r.Log.Warnf("clean-up is left to the next run, or to `parallel-cc sandbox prune`: %v", removal)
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
func (r *run) finish(ctx context.Context, signals *signals, result *Result) (sessionStays bool, err error) {
	var removal error
	stays := false
	_ = signals.interrupt(ctx, impatience, func(ctx context.Context) error {
		if r.work != nil {
			r.commit(ctx, result, result.Succeeded())
			if stays, err = r.leave(ctx, result); stays {
				return nil
			}
			_ = r.session.MarkEnding() // hasCompany allows for a failure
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
		r.noteParked() // a kept task's branch is made without a sync
		return true, err
	}
	if r.work != nil {
		sessionStays, err = r.settle(ctx, err)
	}
	if removal != nil {
		r.warnOfLeftovers(removal)
		return true, err
	}
	return sessionStays, err
}
