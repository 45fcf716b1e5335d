//go:build linux

package main

import (
	"context"
	"strings"
	"time"
)

// recoveryGrace allows for another run in the same checkout that is recovering the work of a disturbed detached run.
// Until it has finished, that work is neither in the checkout nor listed as pending.
const recoveryGrace = 30 * time.Second

// runDetached injects the fault into a run with --detach, and checks the run's record and log.
func runDetached(ctx context.Context, t *trial) error {
	j := t.addJob("a", t.plan.exitCode)
	target := newSandboxRun(t, j, "--detach")
	target.detached = true
	if err := runWithFault(ctx, t, target); err != nil {
		return err
	}
	if !checkNotHung(t, target) {
		return nil
	}
	if target.exitCode() != 0 && !disturbanceOf(t, target.exposed).explainsExitCode(target.exitCode()) {
		t.fail(wrongExit, "no fault explains why the run did not detach")
	}

	if t.disturbed() {
		t.syncGrace = recoveryGrace
	}
	sessions := listSessions(ctx, t)
	if len(sessions) == 0 && !t.disturbed() {
		t.fail(falseSuccess, "the run detached, and is not listed")
	}
	for _, s := range sessions {
		code := recordedExitCode(s)
		checkExitCode(ctx, t, j, code, target.exposed)
		if code == j.exitCode {
			checkLogIsComplete(ctx, t, j, s)
		}
	}
	pruneThroughProxy(ctx, t)
	return nil
}

// recordedExitCode returns the exit code that the record of a detached run claims.
func recordedExitCode(s session) int {
	switch {
	case s.Status == "COMPLETED":
		return 0
	case s.ExitCode == nil:
		return exitOwnFailure // The run was killed before it could record a code.
	default:
		return *s.ExitCode
	}
}

// checkLogIsComplete checks that `sandbox logs` has the job's last line. What follows that line is from parallel-cc
// itself, and may hold recovery commands, so it goes into the transcript.
func checkLogIsComplete(ctx context.Context, t *trial, j job, s session) {
	log := runSubcommand(ctx, t, "logs", "--lines", "all", s.ID)
	_, messages, complete := strings.Cut(log, jobLastLine)
	t.transcript.add(messages)
	if !complete {
		t.fail(falseSuccess, "job %s ended with its own code, but its log stops after %d bytes", j.name, len(log))
	}
}
