//go:build linux

package main

import (
	"context"
	"regexp"
	"strings"
	"syscall"
)

// ourFailure is parallel-cc's exit code for a failure of its own.
const ourFailure = 125

// judge makes the checks that need no sweep.
func (t *trial) judge(ctx context.Context, hung bool) {
	stdout := string(t.stdout.text)
	t.said, t.stdout.text = string(t.stderr.text), nil
	if found := regexp.MustCompile(saidCommitted + `([0-9a-f]{40})\n`).FindStringSubmatch(stdout + t.said); found != nil {
		t.commit = found[1]
	}
	code, finished := t.status.ExitStatus(), strings.Contains(stdout+t.said, saidDone)
	switch {
	case hung:
		t.fail(hang, "it had not ended after %s", t.rig.patience)
	case code == 0 && (t.code != 0 || !finished):
		t.fail(falseSuccess, "it exited with 0, and its command did not")
	case code == t.code && t.fault != closeStdout && stdout != wholeOutput(t.commit):
		t.fail(falseSuccess, "it exited with its command's code, but gave %d bytes of output in place of %d", len(stdout), len(wholeOutput(t.commit)))
	case code != t.code && !t.isExcused():
		t.fail(wrongExit, "no fault explains its end")
	case code == 0 && t.commit != "" && !strings.Contains(t.said, "work waits") && !t.rig.reachable(ctx, t.place, t.commit):
		t.fail(lostCommit, "it exited with 0, and %s is not home", t.commit)
	}
}

// isExcused reports whether the fault accounts for an end that is not the command's own.
func (t *trial) isExcused() bool {
	code := t.status.ExitStatus()
	endedBy := func(s syscall.Signal) bool { return code == 128+int(s) || t.status.Signal() == s }
	switch {
	case t.shaken && (code == ourFailure || endedBy(syscall.SIGKILL) || endedBy(syscall.SIGTERM)):
		return true
	case !t.struck || t.fault == stall:
		return false
	case t.fault.signal() != 0: // work that it kept from coming home is a failure
		return endedBy(t.fault.signal()) || code == ourFailure
	case t.fault == closeStdout || t.fault == closeStderr:
		return endedBy(syscall.SIGPIPE) || (code == gitFailed && t.fault == closeStderr)
	}
	return code == ourFailure || (code == gitFailed && t.hasDisk())
}

func (t *trial) fail(broken check, format string, args ...any) {
	t.rig.report.fail(broken, []*trial{t}, format, args...)
}
