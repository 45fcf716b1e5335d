//go:build linux

package main

import (
	"context"
	"slices"
	"syscall"
)

// ourFailure is parallel-cc's exit code for a failure of its own.
const ourFailure = 125

func signalCode(s syscall.Signal) int { return 128 + int(s) }

// judgeCommand checks an invocation that passes on the output and the exit code of its one job.
func (t *trial) judgeCommand(ctx context.Context, in *invocation) {
	if t.hasHung(in) {
		return
	}
	j := in.jobs[0]
	t.judgeCode(ctx, j, in.code(), in.exposed)
	if in.code() != j.code || (in.exposed && t.fault == closeStdout) {
		return
	}
	if output := in.stdout.text.String(); output != wholeOutput() {
		t.fail(falseSuccess, "job %s ended with its own code, but with %d bytes of output in place of %d", j.name, len(output), len(wholeOutput()))
	}
}

func (t *trial) hasHung(in *invocation) bool {
	if in.hung {
		t.fail(hang, "%s had not ended after %s", in, t.rig.patience)
	}
	return in.hung
}

// judgeCode checks the exit code that the program gave for a job.
func (t *trial) judgeCode(ctx context.Context, j job, code int, exposed bool) {
	seen := j.journal()
	switch {
	case (code == 0 || code == j.code) && !seen.exitedWith(code):
		t.fail(falseSuccess, "job %s is said to have exited with %d, and did not", j.name, code)
	case code == 0:
		t.checkDelivered(ctx, j)
	case code == j.code:
	case code == cannotWrite && seen.exitedWith(code) && t.mayFailToWrite(j, exposed):
	case !t.excuses(code, exposed):
		t.fail(wrongExit, "no fault explains the exit code %d of job %s", code, j.name)
	}
}

// mayFailToWrite reports whether the fault can make a job's own write or commit fail.
func (t *trial) mayFailToWrite(j job, exposed bool) bool {
	if j.sharesSandbox && (t.struck() || t.shaken()) {
		return true // a git that is killed leaves its lock to the next job in that sandbox, as it would anywhere
	}
	return exposed && t.struck() && (t.fault.fillsDisk() || t.fault == closeStderr)
}

// excuses reports whether a fault accounts for an exit code that is not the job's own.
func (t *trial) excuses(code int, exposed bool) bool {
	lostSandbox := []int{ourFailure, signalCode(syscall.SIGKILL)}
	switch {
	case t.shaken() && (slices.Contains(lostSandbox, code) || code == signalCode(syscall.SIGTERM)):
		return true
	case !exposed || !t.struck() || t.fault == stall:
		return false
	case t.fault.signal() != 0: // work that it kept from reaching the host is a failure
		return code == signalCode(t.fault.signal()) || code == ourFailure
	case t.fault.closesStream():
		return code == signalCode(syscall.SIGPIPE)
	case t.fault == remove:
		return slices.Contains(lostSandbox, code)
	}
	return code == ourFailure
}

// judgeTask checks the exit code of a command that gives 1 for any failure.
func (t *trial) judgeTask(in *invocation) {
	code := in.code()
	if code == 1 {
		code = ourFailure
	}
	// Such a command may also fail because its output is closed.
	if !t.excuses(code, in.exposed) && (code != ourFailure || !t.excuses(signalCode(syscall.SIGPIPE), in.exposed)) {
		t.fail(wrongExit, "no fault explains the exit code %d of %s", in.code(), in)
	}
}

// checkDelivered holds a success to its word: the work is on the host now, or listed as pending.
func (t *trial) checkDelivered(ctx context.Context, j job) {
	delivered := eventually(ctx, t.grace, func() bool {
		return len(t.missingWork(ctx, j)) == 0 || slices.ContainsFunc(t.sessions(ctx), func(s session) bool { return s.Pending })
	})
	if delivered {
		return
	}
	for _, missing := range t.missingWork(ctx, j) { // again, since another command may have just applied it
		t.fail(falseSuccess, "job %s succeeded with nothing pending, but %s", j.name, missing.problem)
	}
}
