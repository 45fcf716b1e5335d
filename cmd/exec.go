package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/run"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

type execOptions struct {
	commandOptions
	session sessionOptions
}

func newExecCommand(p process, runF func(context.Context, process, execOptions) error) *cobra.Command {
	var options execOptions
	command := &cobra.Command{
		Use:   "exec [flags] ID [-- COMMAND [ARG...]]",
		Short: "Run a command, a shell or " + agent.Name + " in a running sandbox",
		Long: `Run a command in a running sandbox, such as one that was created with
sandbox-run --keep. With no command, on a terminal, open a shell. Streams,
signals and exit codes work as they do for sandbox-run.

The command gets the environment variables and allowed hosts that the sandbox
was created with. Access to the model, an SSH key and an npm token must be
requested for each command.

Your latest commits are synced to the sandbox before the command starts. The
sandbox's commits and changes are synced to the host when it ends.`,
		Example: `  parallel-cc sandbox exec dev -- make test
  parallel-cc sandbox exec dev
  parallel-cc sandbox exec dev -c "make && make test"
  parallel-cc sandbox exec dev --detach -- npm run dev
  parallel-cc sandbox exec dev --prompt "Fix the failing test"`,
		Annotations:           map[string]string{passesExitCode: "true"},
		DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, args []string) error {
			if err := options.parseArgs(command, args); err != nil {
				return err
			}
			if command.Flags().Changed("help") { // Cobra has not seen a --help that follows the ID.
				return command.Help()
			}
			return runF(command.Context(), p, options)
		},
	}
	options.session.addFlags(p, command,
		"env", "workdir", "tty", "timeout", "allow-host", "npm-registry", "registry-settings", "user",
		"model", "auth-method", "agent-arg", "allow-server-tools", "budget")
	options.addFlags(command)
	addDockerFlags(command)
	addDetails(command.Flags(), "budget", "The budget is for this command, and defaults to that of the sandbox.")
	addDetails(command.Flags(), "user", "This must be the user that the sandbox was created with.")
	return command
}

// parseArgs takes the ID and the sandboxed command from args. It also parses the flags between the two, because the
// parser has stopped at the ID.
func (o *execOptions) parseArgs(command *cobra.Command, args []string) error {
	rest, err := o.session.takeID(command, args)
	if err != nil {
		return err
	}
	flags := command.Flags()
	if len(rest) < len(args) {
		if err := flags.Parse(rest); err != nil {
			return usageError(command, err)
		}
		rest = flags.Args()
	}
	if err := applyDockerFlags(flags); err != nil {
		return err
	}
	o.complete(flags, rest)
	return nil
}

func runExec(ctx context.Context, p process, o execOptions) error {
	if o.detach && !p.inBackground {
		return p.restartInBackground()
	}
	return o.session.open(ctx, p, session.Changing, func(t target) error {
		// If the working directory is gone, the command starts at the top of the checkout.
		workingDir, _ := fsutil.Resolve(".")
		request, err := o.request(p, o.session.output, workspace.NewCheckout(t.Checkout, workingDir))
		if err != nil {
			return err
		}
		request.Config = t.settings.Config
		runner := p.runner(t.Manager())
		job, err := runner.ResolveExec(ctx, t.Handle, request)
		if err != nil {
			return err
		}
		report := runReport{out: p.output(o.session.output), job: run.Job{Command: job.Command}, name: t.Name}

		source := p.signals.Listen()
		result, err := runner.Exec(ctx, job, run.Caller{Signals: source, OnDetach: report.detachFrom(p.streams)})
		source.Close()
		p.atExit.add(result.Close)
		if err != nil {
			return err
		}
		return report.printOutcome(result)
	})
}
