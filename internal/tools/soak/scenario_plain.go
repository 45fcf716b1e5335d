//go:build linux

package main

import "context"

// runPlain injects the fault into an ordinary run.
func runPlain(ctx context.Context, t *trial) error {
	target := newSandboxRun(t, t.addJob("a", t.plan.exitCode))
	if err := runWithFault(ctx, t, target); err != nil {
		return err
	}
	checkCommand(ctx, t, target)
	return nil
}
