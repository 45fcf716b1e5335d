//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
)

// runKeep disturbs the run that makes a kept sandbox, and then uses whatever has come of it.
func runKeep(ctx context.Context, t *trial) error {
	victim := t.sandboxRun(t.newJob("a", t.code), "--keep", "--name", t.sandboxName())
	if err := t.disturb(ctx, victim); err != nil {
		return err
	}
	t.judgeCommand(ctx, victim)
	return t.useAndKill(ctx)
}

func (t *trial) sandboxName() string { return fmt.Sprint("soak-", t.number) }

// exec is the invocation that runs a job in the kept sandbox.
func (t *trial) exec(j job) *invocation {
	j.sharesSandbox = true
	return &invocation{args: append([]string{"sandbox", "exec", t.sandboxName(), "--"}, j.args()...), jobs: []job{j}}
}

// useAndKill goes on as a user would after the fault. A sandbox that is not kept is left to the sweep.
func (t *trial) useAndKill(ctx context.Context) error {
	for _, s := range t.sessions(ctx) {
		if s.Kept && s.State == "exited" {
			t.manage(ctx, "resume", s.ID)
			s.State = "running"
		}
		next := t.exec(t.newJob("z", 0))
		if err := t.complete(ctx, next); err != nil {
			return err
		}
		usable := s.Kept && s.State == "running"
		if usable || next.code() != ourFailure {
			t.judgeCommand(ctx, next)
		}
		if s.Kept {
			t.kill(ctx, s)
		}
	}
	t.pruneBehindProxy(ctx)
	return nil
}

// kill allows for a sandbox that is gone already: any prune removes one that has vanished, and a restart repeats the kill.
func (t *trial) kill(ctx context.Context, s session) {
	text, err := t.rig.manage(ctx, t.place, "kill", s.ID)
	t.tell("$ [kill]\n" + text.stderr)
	if err == nil {
		return
	}
	mayBeGone := s.State == "vanished" || t.shaken()
	if !mayBeGone || slices.ContainsFunc(t.sessions(ctx), func(other session) bool { return other.Kept }) {
		t.fail(failedCommand, "%v", err)
	}
}
