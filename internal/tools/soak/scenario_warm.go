//go:build linux

package main

import (
	"context"
	"slices"
	"time"
)

// warmLifetime is the value of --warm. The audit checks that the last warm sandbox ends by itself after this time.
const warmLifetime = 20 * time.Second

// runWarm makes two runs with --warm. It injects the fault into the second, which takes the warm sandbox that the first
// has left.
func runWarm(ctx context.Context, t *trial) error {
	first := newSandboxRun(t, t.addJob("a", 0), "--warm", warmLifetime.String())
	if err := first.run(ctx, t); err != nil {
		return err
	}
	checkCommand(ctx, t, first)

	// In the other variant, the second run may find a warm sandbox that is still starting.
	if t.plan.variant {
		waitForWarmSandbox(ctx, t)
	}

	target := newSandboxRun(t, t.addJob("b", t.plan.exitCode), "--warm", warmLifetime.String())
	if err := runWithFault(ctx, t, target); err != nil {
		return err
	}
	checkCommand(ctx, t, target)
	return nil
}

// waitForWarmSandbox returns once the trial has a running warm sandbox, or has no pool worker that could start one.
func waitForWarmSandbox(ctx context.Context, t *trial) {
	isReady := func(s session) bool { return s.Warm && s.State == "running" }
	eventually(ctx, warmLifetime, func() bool {
		return len(backgroundPIDs(t)) == 0 || slices.ContainsFunc(listSessions(ctx, t), isReady)
	})
}
