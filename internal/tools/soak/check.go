//go:build linux

package main

import (
	"context"
	"slices"
)

// checkCommand checks an invocation that runs one job, and that passes on the job's output and exit code.
func checkCommand(ctx context.Context, t *trial, inv *invocation) {
	if !checkNotHung(t, inv) {
		return
	}
	j := inv.jobs[0]
	checkExitCode(ctx, t, j, inv.exitCode(), inv.exposed)

	stdoutMayBeClosed := inv.exposed && t.plan.fault == faultCloseStdout
	if inv.exitCode() != j.exitCode || stdoutMayBeClosed {
		return
	}
	got := inv.stdout.String()
	want := expectedStdout()
	if got != want {
		t.fail(falseSuccess, "job %s ended with its own code, but with %d bytes of output in place of %d",
			j.name, len(got), len(want))
	}
}

// checkNotHung fails the trial if the invocation ran into the timeout. It reports whether the check passed.
func checkNotHung(t *trial, inv *invocation) bool {
	if inv.hung {
		t.fail(hang, "%s had not ended after %s", inv, t.harness.runner.timeout)
	}
	return !inv.hung
}

// checkExitCode compares the exit code that parallel-cc reported for a job with the job's journal. The argument exposed
// says whether the trial's fault may have affected the job.
func checkExitCode(ctx context.Context, t *trial, j job, code int, exposed bool) {
	confirmed := j.readJournal().exitedWith(code)
	if code == 0 || code == j.exitCode {
		if !confirmed {
			t.fail(falseSuccess, "job %s is said to have exited with %d, and did not", j.name, code)
		} else if code == 0 {
			checkWorkSynced(ctx, t, j)
		}
		return
	}
	d := disturbanceOf(t, exposed)
	if code == exitCannotWrite && confirmed && d.explainsWriteFailure(j) {
		return
	}
	if !d.explainsExitCode(code) {
		t.fail(wrongExit, "no fault explains the exit code %d of job %s", code, j.name)
	}
}

// checkTaskFailure checks that a fault accounts for the failure of a batch or an agent run.
func checkTaskFailure(t *trial, inv *invocation) {
	if !disturbanceOf(t, inv.exposed).explainsTaskExitCode(inv.exitCode()) {
		t.fail(wrongExit, "no fault explains the exit code %d of %s", inv.exitCode(), inv)
	}
}

// checkWorkSynced checks what a reported success promises: the job's work is in the checkout, or is listed as pending.
func checkWorkSynced(ctx context.Context, t *trial, j job) {
	syncedOrPending := func() bool {
		if len(findLostWork(ctx, t, j)) == 0 {
			return true
		}
		return slices.ContainsFunc(listSessions(ctx, t), func(s session) bool { return s.Pending })
	}
	if eventually(ctx, t.syncGrace, syncedOrPending) {
		return
	}
	// The checkout is searched once more, because another command may have just applied the pending changes.
	for _, lost := range findLostWork(ctx, t, j) {
		t.fail(falseSuccess, "job %s succeeded with nothing pending, but %s", j.name, lost.description)
	}
}
