package cmd

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/spf13/cobra"

	"parallel-cc/internal/batch"
	"parallel-cc/internal/deliver"
	"parallel-cc/internal/run"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/supervise"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func TestCommandExit(t *testing.T) {
	t.Parallel()
	interrupted := supervise.Outcome{ExitCode: 130, Received: tunnel.SIGINT, Interrupted: true, InRawMode: true}
	for _, test := range []struct {
		name                string
		outcome             supervise.Outcome
		deliveryErr         error
		asCommand, asPrompt error
	}{
		{name: "success"},
		{
			name:      "failure",
			outcome:   supervise.Outcome{ExitCode: 7},
			asCommand: exitError{code: 7},
			asPrompt:  exitError{code: 1},
		},
		{
			name:        "failed push",
			deliveryErr: errors.New("rejected"),
			asCommand:   exitError{code: 125},
			asPrompt:    exitError{code: 1},
		},
		{
			name:      "SIGTERM that the command traps",
			outcome:   supervise.Outcome{ExitCode: 3, Received: tunnel.SIGTERM},
			asCommand: exitError{code: 3},
			asPrompt:  exitError{code: 143},
		},
		{
			name:      "Ctrl-C in raw mode",
			outcome:   interrupted,
			asCommand: exitError{code: 130, interrupted: true, signalJob: true},
			asPrompt:  exitError{code: 130, interrupted: true},
		},
		{
			name:      "closed pipe",
			outcome:   supervise.Outcome{ExitCode: 141, Signal: tunnel.SIGPIPE},
			asCommand: exitError{code: 141},
			asPrompt:  exitError{code: 141},
		},
	} {
		result := run.Result{Outcome: test.outcome, Delivered: deliver.Result{Err: test.deliveryErr}}
		Equal(t, test.name+" of a command", commandExit(result, false), test.asCommand)
		Equal(t, test.name+" of a prompt", commandExit(result, true), test.asPrompt)
	}
}

func TestBatchExit(t *testing.T) {
	t.Parallel()
	result := batch.Outcome{Tasks: make([]batch.Result, 2), Summary: batch.Summary{Succeeded: 2}}
	Must(t, batchExit(result))
	result.Summary.Succeeded = 1
	Equal[error](t, "after a failed task", batchExit(result), exitError{code: 1})
	result.Received = tunnel.SIGTERM
	Equal[error](t, "after a signal", batchExit(result), exitError{code: 143})
}

func TestExitFor(t *testing.T) {
	t.Parallel()
	plain := &cobra.Command{}
	passing := &cobra.Command{Annotations: map[string]string{passesExitCode: "true"}}
	failure := errors.New("failure")
	quit := fmt.Errorf("upload: %w", signals.InterruptedError{Signal: tunnel.SIGQUIT})
	closedPipe := exitOnClosedPipe(fmt.Errorf("write: %w", syscall.EPIPE))

	Equal(t, "a failure", exitFor(failure, plain, nil), exitError{code: 1})
	Equal(t, "a failure of a run", exitFor(failure, passing, nil), exitError{code: 125})
	Equal(t, "a failure of a prompt", exitFor(failure, passing, []string{"--prompt=p"}), exitError{code: 1})
	Equal(t, "the command's own flag", exitFor(failure, passing, []string{"--", "--multi"}), exitError{code: 125})
	Equal(t, "a signal", exitFor(quit, passing, nil), exitError{code: 131})
	Equal(t, "a closed pipe", exitFor(closedPipe, plain, nil), exitError{code: 141})
	Equal(t, "an interrupted child", exitFor(childExit(130), plain, nil), exitError{code: 130, interrupted: true})
}
