package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/session"
	"parallel-cc/internal/supervise"
)

// waitsForExitCode is the annotation of a command that exits with the code of a command which another process runs. Its
// own failures exit as those of a command with passesExitCode do.
const waitsForExitCode = "waits-for-exit-code"

// errWaitTimedOut means that `sandbox wait` has reached its own timeout.
var errWaitTimedOut = errors.New("timed out")

type waitOptions struct {
	session sessionOptions
	timeout timeLimit
}

type waitDocument struct {
	outcome
	// ExitCode is that of `sandbox wait` itself.
	ExitCode int  `json:"exitCode"`
	TimedOut bool `json:"timedOut,omitempty"`
	// Sessions holds the runs that have ended, in the order of the arguments.
	Sessions []waitItem `json:"sessions"`
}

type waitItem struct {
	sessionHeader
	ExitCode  int               `json:"exitCode"`
	EndReason session.EndReason `json:"endReason"`
}

func newWaitCommand(p process) *cobra.Command {
	var options waitOptions
	command := &cobra.Command{
		Use:   "wait ID...",
		Short: "Wait for a run to end, and exit with its exit code",
		Long: `Wait until the command of a detached or kept run has ended, and its changes have
been applied. With several IDs, wait for all of them. If a kept sandbox's first
command was not detached, wait for the last command of sandbox exec --detach.

The exit code is that of the first run that failed, or else 0. It is 124 if
--timeout passes, and 125 if parallel-cc itself fails.`,
		Example:     "  parallel-cc sandbox wait tests\n  parallel-cc sandbox wait --timeout 10m lint tests",
		Annotations: map[string]string{waitsForExitCode: "true"},
		RunE: func(command *cobra.Command, args []string) error {
			rest, err := options.session.takeID(command, args)
			if err != nil {
				return err
			}
			return runWait(command.Context(), p, options, append([]string{options.session.id}, rest...))
		},
	}
	options.session.addFlags(p, command)
	// Here --timeout is not the setting, which limits a command.
	options.session.settings = config.Only(command.Flags(), "provider")
	command.Flags().Var(&options.timeout, "timeout",
		"give up after this `duration`, and leave the runs running; a plain number is minutes")
	return command
}

func runWait(ctx context.Context, p process, o waitOptions, ids []string) error {
	// Every ID is looked up first, so that a mistake shows at once, and a name cannot pass to another run meanwhile.
	var waits []func(context.Context) (waitItem, error)
	for _, id := range ids {
		o.session.id = id
		err := o.session.open(ctx, p, session.Reading, func(t target) error {
			waits = append(waits, func(ctx context.Context) (waitItem, error) { return waitFor(ctx, t) })
			return t.CheckRecordsEnd()
		})
		if err != nil && len(ids) > 1 {
			return fmt.Errorf("%s: %w", id, err)
		}
		if err != nil {
			return err
		}
	}
	if o.timeout != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(o.timeout), errWaitTimedOut)
		defer cancel()
	}
	items := []waitItem{}
	err := p.signals.Interrupt(ctx, func(ctx context.Context) error {
		for _, wait := range waits {
			item, err := wait(ctx)
			if err != nil {
				return err
			}
			items = append(items, item)
		}
		return nil
	})
	if err != nil && !errors.Is(err, errWaitTimedOut) {
		return err
	}
	return reportWait(p.output(o.session.output), items, err)
}

// waitFor reads only the session's files, and so needs no open provider.
func waitFor(ctx context.Context, t target) (waitItem, error) {
	end, err := t.Wait(ctx)
	if errors.Is(err, errWaitTimedOut) {
		return waitItem{}, hint.With(fmt.Errorf("%w waiting for %s, which is still running", err, t.displayName()),
			"wait again, or stop it with `parallel-cc sandbox kill "+t.ID.Short()+"`")
	}
	if err != nil {
		return waitItem{}, err
	}
	item := waitItem{sessionHeader: t.header(), ExitCode: end.ExitCode, EndReason: end.Reason()}
	if end.Succeeded() {
		return item, nil
	}
	item.ExitCode = cmp.Or(end.ExitCode, exitFailure) // A command that is cut short may still exit with 0.
	item.outcome = outcomeOf(fmt.Errorf("%s %s", t.displayName(), describeEnd(item)))
	return item, nil
}

func describeEnd(item waitItem) string {
	if item.EndReason == session.Exited {
		return fmt.Sprintf("exited with code %d", item.ExitCode)
	}
	return fmt.Sprintf("ended with code %d (%s)", item.ExitCode, item.EndReason)
}

// reportWait prints the result, and returns the error that ends the program. timeout is nil if every run has ended.
func reportWait(out output, items []waitItem, timeout error) error {
	document := waitDocument{outcome: outcomeOf(nil), Sessions: items}
	for _, item := range items {
		if item.Success {
			continue
		}
		out.log.Infof("%s", item.Error)
		if document.Success {
			document.outcome = item.outcome
			document.ExitCode = item.ExitCode
		}
	}
	if timeout != nil {
		out.printError(timeout)
		document.outcome = outcomeOf(timeout)
		document.ExitCode = supervise.ExitTimeout
		document.TimedOut = true
	}
	if out.json {
		if err := printJSONResult(out.stdout, document, document.Success); err != nil {
			return err
		}
	}
	if document.ExitCode == 0 {
		return nil
	}
	return exitError{code: document.ExitCode}
}
