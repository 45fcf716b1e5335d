//go:build linux

package main

import (
	"context"
	"strings"
	"time"
)

// runDetached disturbs a run in the background, and checks what is recorded of it.
func runDetached(ctx context.Context, t *trial) error {
	j := t.newJob("a", t.code)
	victim := t.sandboxRun(j, "--detach")
	victim.detaches = true
	if err := t.disturb(ctx, victim); err != nil {
		return err
	}
	if t.hasHung(victim) {
		return nil
	}
	if victim.code() != 0 && !t.excuses(victim.code(), true) {
		t.fail(wrongExit, "no fault explains why the run did not detach")
	}
	if t.struck() || t.shaken() {
		t.grace = 30 * time.Second // another run may be recovering the work just now
	}
	recorded := t.sessions(ctx)
	if len(recorded) == 0 && !t.struck() && !t.shaken() {
		t.fail(falseSuccess, "the run detached, and is not listed")
	}
	for _, s := range recorded {
		t.judgeRecord(ctx, j, s)
	}
	t.pruneBehindProxy(ctx)
	return nil
}

func (t *trial) judgeRecord(ctx context.Context, j job, s session) {
	code := ourFailure // a run that was killed has recorded none
	if s.ExitCode != nil {
		code = *s.ExitCode
	}
	if s.Status == "COMPLETED" {
		code = 0
	}
	t.judgeCode(ctx, j, code, true)
	if code != j.code {
		return
	}
	log := t.manage(ctx, "logs", "--lines", "all", s.ID)
	_, afterJob, whole := strings.Cut(log, saidDone)
	t.tell(afterJob)
	if !whole {
		t.fail(falseSuccess, "job %s ended with its own code, but its log stops after %d bytes", j.name, len(log))
	}
}
