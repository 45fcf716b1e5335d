package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/run"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/tunnel"
)

// passesExitCode marks a command whose exit code is that of a sandboxed one.
// Our own failure is then 125, which such commands rarely use.
const passesExitCode = "passes-exit-code"

// reported ends a command that has said all there is to say.
type reported struct {
	code int
	// interrupted and wholeJob are for terminal.PassOnInterrupt.
	interrupted, wholeJob bool
}

func (r reported) Error() string { return fmt.Sprintf("exit code %d", r.code) }

// failure is the part of every JSON document that says what went wrong.
type failure struct {
	Success bool   `json:"success"`
	Error   string `json:"error,omitempty"`
	Hint    string `json:"hint,omitempty"`
	KeyPath string `json:"keyPath,omitempty"`
	Message string `json:"message,omitempty"`
}

func failureOf(err error) failure {
	if err == nil {
		return failure{Success: true}
	}
	key, _ := errors.AsType[run.SSHKeyError](err)
	f := failure{Error: err.Error(), Hint: hint.Of(err), KeyPath: key.Path}
	if errors.As(err, new(storeError)) {
		f.Message = f.Error
	}
	return f
}

// fail is the one place where an error becomes a message and an exit code.
func (a *app) fail(command *cobra.Command, args []string, err error) int {
	end, ok := errors.AsType[reported](err)
	if !ok {
		end = a.report(err, command.Annotations[passesExitCode] != "" && !asksForPrompt(command, args))
		if a.json || asksForJSON(args) {
			_ = printJSON(a.streams.Out, failureOf(err), false) // there is nowhere left to complain
		}
	}
	if end.interrupted || end.wholeJob {
		terminal.PassOnInterrupt(end.interrupted, end.wholeJob)
	}
	return end.code
}

// report prints an error of ours, and returns the end that goes with it.
func (a *app) report(err error, passesCode bool) reported {
	if interrupted, ok := errors.AsType[signals.InterruptedError](err); ok {
		a.log.Status("")
		return reported{code: interrupted.Signal.ExitCode(), interrupted: interrupted.Signal == tunnel.SIGINT}
	}
	a.log.Error(err.Error(), hint.Of(err))
	if passesCode {
		return reported{code: supervise.ExitFailure}
	}
	return reported{code: 1}
}

// asksForJSON is for usage errors, which stop the parser before it gets to the flag.
func asksForJSON(args []string) bool {
	return slices.Contains(ownArgs(args), "--json") || slices.Contains(ownArgs(args), "--json=true")
}

// asksForPrompt allows for usage errors likewise.
func asksForPrompt(command *cobra.Command, args []string) bool {
	if multi, _ := command.Flags().GetBool("multi"); multi {
		return true
	}
	args = ownArgs(args[:max(0, len(args)-command.Flags().NArg())])
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return name == "--prompt" || name == "--prompt-file" || name == "--multi"
	})
}

func ownArgs(args []string) []string {
	if end := slices.Index(args, "--"); end >= 0 {
		return args[:end]
	}
	return args
}

// unlessClosedPipe ends quietly when the reader of our data has gone, as a program that SIGPIPE kills would.
func unlessClosedPipe(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return reported{code: tunnel.SIGPIPE.ExitCode()}
	}
	return err
}
