package cmd

import (
	"github.com/spf13/cobra"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace"
)

func newExec(a *app) *cobra.Command {
	var options runOptions
	command := &cobra.Command{
		Use:   "exec [flags] ID [-- COMMAND [ARG...]]",
		Short: "Run a command, a shell or Claude Code in a sandbox that is running",
		Long: `Run a command in a sandbox that is running, with the streams, signals, terminal
and exit codes of sandbox-run. It has the variables and hosts that the sandbox
was made with. It sees this machine's latest commits, and its own come home.`,
		Example: `  parallel-cc sandbox exec dev -- make test
  parallel-cc sandbox exec dev
  parallel-cc sandbox exec dev --detach -- npm run dev
  parallel-cc sandbox exec dev --prompt "Fix the failing test"`,
		Annotations:           map[string]string{passesExitCode: "true"},
		DisableFlagsInUseLine: true,
		RunE:                  func(command *cobra.Command, args []string) error { return a.exec(command, &options, args) },
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	a.addSessionFlags(command, "env", "workdir", "tty", "timeout", "allow-host", "model", "auth-method", "agent-arg", "allow-server-tools", "budget")
	options.addCommandFlags(command)
	return command
}

func (a *app) exec(command *cobra.Command, options *runOptions, args []string) error {
	flags := command.Flags()
	id, rest, err := takeID(command, args)
	if err != nil {
		return err
	}
	if len(rest) < len(args) { // flags may follow the ID too
		if err := flags.Parse(rest); err != nil {
			return usageError(command, err)
		}
		if rest = flags.Args(); flags.Changed("help") {
			return command.Help()
		}
	}
	if options.detach && !a.inBackground {
		return a.goToBackground()
	}
	return a.withSession(command, id, func(t target) error {
		here, _ := fsutil.Resolve(".") // without one, the command starts at the top
		commandOptions, err := a.commandOptions(flags, *options, rest)
		if err != nil {
			return err
		}
		commandOptions.Config = t.config.Config
		commandOptions.Checkout = workspace.NewCheckout(t.Checkout, here)
		runner := a.runner(t.place, t.Manager().Provider)
		job, err := runner.ResolveExec(command.Context(), t.Handle, commandOptions)
		if err != nil {
			return err
		}
		view := runView{Command: job.Command, name: t.Name}
		source := a.signals.Listen()
		result, err := runner.Exec(command.Context(), job, a.caller(source, view))
		source.Close()
		a.atExit = result.Close
		if err != nil {
			return err
		}
		return a.printOutcome(view, result)
	})
}
