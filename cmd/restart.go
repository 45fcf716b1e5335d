package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"parallel-cc/internal/run"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

type restartOptions struct {
	session sessionOptions
	wait    waitPortFlags
}

func newRestartCommand(p process) *cobra.Command {
	var options restartOptions
	command := &cobra.Command{
		Use:   "restart ID",
		Short: "Run a sandbox's detached command again",
		Long: `End every process of a sandbox, and run its detached command again, with the
same arguments, variables, allowed hosts and ports. This also works after
sandbox hibernate. The sandbox keeps its files, and is a kept sandbox afterwards.

The command is the one that sandbox-run --detach started, or else the one that
sandbox exec --detach started last. A command that was given the model, an SSH
key or an npm token cannot be restarted.`,
		Example: "  parallel-cc sandbox restart web\n  parallel-cc sandbox restart web --wait-port 3000",
		RunE:    options.session.runWithID(func(ctx context.Context) error { return runRestart(ctx, p, options) }),
	}
	options.session.addFlags(p, command)
	options.wait.addFlags(command)
	addDetails(command.Flags(), "wait-port", "If the command ends first, or --wait-timeout passes, "+
		"parallel-cc fails and prints the end of the log.")
	return command
}

func runRestart(ctx context.Context, p process, o restartOptions) error {
	if !p.inBackground {
		return p.restartInBackground()
	}
	return o.session.open(ctx, p, session.Destroying, func(t target) error {
		request := run.CommandOptions{
			Config:   t.settings.Config,
			Checkout: workspace.NewCheckout(t.Checkout, t.Checkout),
			JSON:     o.session.output.json,
			Script:   o.wait.request(),
		}
		detached := run.Job{Command: run.Command{Checkout: request.Checkout, Detached: true}}
		report := runReport{out: p.output(o.session.output), job: detached, name: t.Name}
		runner := p.runner(t.Manager())

		source := p.signals.Listen()
		defer source.Close()
		caller := run.Caller{Signals: source, OnDetach: report.detachFrom(p.streams)}
		job, result, err := runner.Restart(ctx, t.Handle, request, caller)
		p.atExit.add(result.Close)
		if err != nil {
			return err
		}
		if err := report.printOutcome(result); !result.KeepsForwarding() {
			return err
		}
		return runner.ForwardKept(ctx, job, result, caller)
	})
}
