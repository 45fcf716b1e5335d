//go:build linux

package main

import (
	"fmt"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestWhichExitCodesADisturbanceExplains(t *testing.T) {
	t.Parallel()
	hitBy := func(f fault) disturbance { return disturbance{fault: f, injected: true, exposed: true} }
	for _, test := range []struct {
		name        string
		disturbance disturbance
		// command and task are the acceptable exit codes of a plain command, and of a batch or agent run.
		command, task string
	}{
		{"a fault that came too late", disturbance{fault: faultKill, exposed: true}, "[]", "[]"},
		{"a signal to another command", disturbance{fault: faultKill, injected: true}, "[]", "[]"},
		{"a stall", hitBy(faultStall), "[]", "[]"},
		{"an interrupt", hitBy(faultInterrupt), "[125 130]", "[1 125 130]"},
		{"a closed stream", hitBy(faultCloseStdout), "[141]", "[1 125 141]"},
		{"a removed container", hitBy(faultRemoveContainer), "[125 137]", "[1 125 137]"},
		{"a reset connection", hitBy(faultReset), "[125]", "[1 125]"},
		{"an engine restart", disturbance{engineRestarted: true}, "[125 137 143]", "[1 125 137 143]"},
	} {
		Equal(t, test.name+", for a command", acceptedCodes(test.disturbance.explainsExitCode), test.command)
		Equal(t, test.name+", for a task", acceptedCodes(test.disturbance.explainsTaskExitCode), test.task)
	}
}

func acceptedCodes(accepts func(int) bool) string {
	var codes []int
	for code := range 256 {
		if accepts(code) {
			codes = append(codes, code)
		}
	}
	return fmt.Sprint(codes)
}
