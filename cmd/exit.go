package cmd

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"parallel-cc/internal/batch"
	"parallel-cc/internal/run"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/tunnel"
)

// exitFailure is the exit code of any failure of a command that does not pass on a sandboxed command's exit code.
const exitFailure = 1

// passesExitCode is the annotation of a command that exits with the code of a sandboxed command. Its own failures then
// exit with supervise.ExitFailure, which sandboxed commands rarely use.
const passesExitCode = "passes-exit-code"

// exitError ends the program with an exit code and no further output. A command returns it after it has reported its
// failure itself.
type exitError struct {
	code int
	// interrupted makes the program die of SIGINT, so that a shell's loop stops too.
	interrupted bool
	// signalJob sends SIGINT to the other processes of the shell's job, from which raw mode has withheld the Ctrl-C.
	signalJob bool
}

func (e exitError) Error() string { return fmt.Sprintf("exit code %d", e.code) }

// failureExit is the exit of a command that has reported its own failure.
func failureExit() error { return exitError{code: exitFailure} }

// signalExit is the exit, with 128+n, after the signal n has ended the work.
func signalExit(sig tunnel.Signal) exitError {
	return exitError{code: sig.ExitCode(), interrupted: sig == tunnel.SIGINT}
}

// childExit passes on the exit code of a background process that exited before it could detach.
func childExit(code int) error {
	if code == 0 {
		return nil
	}
	return exitError{code: code, interrupted: code == tunnel.SIGINT.ExitCode()}
}

// exitOnClosedPipe returns err, unless it means that the reader of stdout has gone. The program then ends silently, as
// if SIGPIPE had killed it.
func exitOnClosedPipe(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return signalExit(tunnel.SIGPIPE)
	}
	return err
}

// commandExitCode returns the exit code of a sandboxed command. A command that succeeded counts as a failure of
// parallel-cc if its changes could not be committed or published.
func commandExitCode(result run.Result) int {
	if result.ExitCode == 0 && result.Delivered.Err != nil {
		return supervise.ExitFailure
	}
	return result.ExitCode
}

// commandExit is the exit of a run or an exec. A command's exit code is passed on. A prompt exits with 0 or 1, or with
// 128+n after the signal n.
func commandExit(result run.Result, isPrompt bool) error {
	code := commandExitCode(result)
	switch {
	case code == 0:
		return nil
	case !isPrompt || result.Signal == tunnel.SIGPIPE:
		return exitError{code: code, interrupted: result.Interrupted, signalJob: result.InRawMode}
	case result.Received != 0:
		return signalExit(result.Received)
	}
	return failureExit()
}

// batchExit is the exit of a batch: 0 if every task completed, 128+n after the signal n, and otherwise 1.
func batchExit(result batch.Outcome) error {
	switch {
	case result.Received != 0:
		return signalExit(result.Received)
	case !result.Succeeded():
		return failureExit()
	}
	return nil
}

// exitFor returns the exit for the error with which a command ended. args is the whole command line.
func exitFor(err error, command *cobra.Command, args []string) exitError {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit
	}
	if interrupted, ok := errors.AsType[signals.InterruptedError](err); ok {
		return signalExit(interrupted.Signal)
	}
	if command.Annotations[passesExitCode] != "" && !findOwnFlags(command, args).asksForPromptOrBatch() {
		return exitError{code: supervise.ExitFailure}
	}
	if command.Annotations[waitsForExitCode] != "" {
		return exitError{code: supervise.ExitFailure}
	}
	return exitError{code: exitFailure}
}

// reportExit prints a command's error, unless the command has done so, and returns the program's exit code.
func reportExit(ctx context.Context, p process, command *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if !errors.As(err, new(exitError)) {
		printFailure(ctx, p.output(outputFlags{json: findOwnFlags(command, p.args).asksForJSON()}), err)
	}
	exit := exitFor(err, command, p.args)
	if exit.interrupted || exit.signalJob {
		terminal.PassOnInterrupt(exit.interrupted, exit.signalJob)
	}
	return exit.code
}

// printFailure prints err on stderr, and with --json on stdout too. An interruption gets no message on stderr.
func printFailure(ctx context.Context, out output, err error) {
	if signals.IsInterrupted(err) {
		out.log.Status("")
		// The user has asked the program to end, so it must not wait long for room in a full pipe.
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		out = out.cancellable(ctx)
	} else {
		out.printError(err)
	}
	if out.json {
		_ = printJSONLine(out.stdout, outcomeOf(err)) // There is nowhere left to report a failed write.
	}
}
