//go:build linux

package main

import (
	"context"
	"slices"
	"time"
)

// spareLifetime is how long a spare lasts. The one that a run leaves behind must go by itself.
const spareLifetime = 20 * time.Second

// runWarm disturbs a run that takes the spare sandbox which another has left.
func runWarm(ctx context.Context, t *trial) error {
	first := t.sandboxRun(t.newJob("a", 0), "--warm", spareLifetime.String())
	if err := t.complete(ctx, first); err != nil {
		return err
	}
	t.judgeCommand(ctx, first)
	if t.variant { // otherwise the spare may still be starting
		eventually(ctx, spareLifetime, func() bool {
			return len(t.background()) == 0 || slices.ContainsFunc(t.sessions(ctx), isReadySpare)
		})
	}
	victim := t.sandboxRun(t.newJob("b", t.code), "--warm", spareLifetime.String())
	if err := t.disturb(ctx, victim); err != nil {
		return err
	}
	t.judgeCommand(ctx, victim)
	return nil
}

func isReadySpare(s session) bool { return s.Spare && s.State == "running" }
