package batch

import (
	"errors"
	"fmt"
	"testing"

	"parallel-cc/internal/deliver"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/supervise"
	. "parallel-cc/internal/test/testrig"
)

func TestHowARunEndsATask(t *testing.T) {
	t.Parallel()
	exited := supervise.Outcome{Reason: session.Exited}
	interrupted := supervise.Outcome{Reason: session.Interrupted}
	broken := errors.New("broken")
	for name, c := range map[string]struct {
		ran                run.Result
		runErr, stopReason error
		want               string
	}{
		"success":             {ran: run.Result{Outcome: exited}, want: "completed 0 "},
		"success during stop": {ran: run.Result{Outcome: exited}, stopReason: broken, want: "completed 0 "},
		"exit code": {
			ran:  run.Result{Outcome: supervise.Outcome{Reason: session.Exited, ExitCode: 3}},
			want: "failed 3 the command exited with code 3",
		},
		"own failure": {runErr: broken, want: "failed -1 broken"},
		"killed":      {ran: run.Result{Outcome: interrupted}, want: "failed 0 the task was killed"},
		"stopped":     {runErr: signals.InterruptedError{}, stopReason: broken, want: "failed -1 broken"},
		"export": {
			ran:  run.Result{Outcome: exited, Changes: sandbox.Changes{Export: &sandbox.Export{Err: broken}}},
			want: "failed 0 the task's results could not be written: broken",
		},
		"delivery": {ran: run.Result{Outcome: exited, Delivered: deliver.Result{Err: broken}}, want: "failed 0 broken"},
	} {
		got := Result{}.withRun(c.ran, c.runErr, c.stopReason)
		Equal(t, name, fmt.Sprintf("%s %d %s", got.Status, got.ExitCode, got.Error), c.want)
	}
}
