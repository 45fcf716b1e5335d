//go:build linux

package main

import "context"

// runPlain disturbs an ordinary run.
func runPlain(ctx context.Context, t *trial) error {
	victim := t.sandboxRun(t.newJob("a", t.code))
	if err := t.disturb(ctx, victim); err != nil {
		return err
	}
	t.judgeCommand(ctx, victim)
	return nil
}
