//go:build linux

package main

import "syscall"

const (
	// exitOwnFailure is the exit code of parallel-cc when it fails itself, as opposed to the command that it runs.
	exitOwnFailure = 125
	// exitTaskFailed is the exit code of a batch or an agent run for any kind of failure.
	exitTaskFailed = 1
)

// signalExitCode returns the code that a shell reports for a process that a signal ended.
func signalExitCode(signal syscall.Signal) int {
	return 128 + int(signal)
}

// disturbance describes what has been done to one command. It decides which failures of that command are acceptable.
type disturbance struct {
	fault fault
	// injected means that the fault was injected, though perhaps into another command of the trial.
	injected bool
	// exposed means that the fault may affect this command.
	exposed         bool
	engineRestarted bool
}

// disturbanceOf returns what has been done so far to a command of the trial.
func disturbanceOf(t *trial, exposed bool) disturbance {
	return disturbance{
		fault:           t.plan.fault,
		injected:        t.injected(),
		exposed:         exposed,
		engineRestarted: t.engineRestarted(),
	}
}

// explainsExitCode reports whether the disturbance accounts for an exit code that is not the job's own.
func (d disturbance) explainsExitCode(code int) bool {
	lostSandbox := code == exitOwnFailure || code == signalExitCode(syscall.SIGKILL)
	if d.engineRestarted && (lostSandbox || code == signalExitCode(syscall.SIGTERM)) {
		return true
	}
	if !d.exposed || !d.injected {
		return false
	}
	switch {
	case d.fault == faultStall:
		return false // A stall of a few seconds must not make anything fail.
	case d.fault.sendsSignal():
		// If the signal interrupts the sync of the job's work, parallel-cc reports that as its own failure.
		return code == signalExitCode(d.fault.signal()) || code == exitOwnFailure
	case d.fault.closesStream():
		return code == signalExitCode(syscall.SIGPIPE)
	case d.fault == faultRemoveContainer:
		return lostSandbox
	default:
		return code == exitOwnFailure
	}
}

// explainsTaskExitCode is like explainsExitCode, for a batch or an agent run. These report their own failures as
// exitTaskFailed, and may also fail in that way because their output is closed.
func (d disturbance) explainsTaskExitCode(code int) bool {
	if code == exitTaskFailed || code == exitOwnFailure {
		return d.explainsExitCode(exitOwnFailure) || d.explainsExitCode(signalExitCode(syscall.SIGPIPE))
	}
	return d.explainsExitCode(code)
}

// explainsWriteFailure reports whether the disturbance can make a job's own write or commit fail.
func (d disturbance) explainsWriteFailure(j job) bool {
	if j.sharesSandbox && (d.injected || d.engineRestarted) {
		// A git that is killed leaves its lock file to the next job in the sandbox, just as it would on the host.
		return true
	}
	return d.exposed && d.injected && (d.fault.fillsDisk() || d.fault == faultCloseStderr)
}
