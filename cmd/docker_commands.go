package cmd

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
)

// isTopLevelDockerCommand reports whether name is a command below `sandbox` that also works without that word.
func isTopLevelDockerCommand(name string) bool {
	return slices.Contains([]string{"run", "exec", "ps", "logs"}, name)
}

// dockerCommands returns the commands below `sandbox` that have the names of Docker's. They are hidden, because each is
// only another way to write a visible command.
func dockerCommands(p process) []*cobra.Command {
	commands := []*cobra.Command{
		newDockerListCommand(p, "ls", false),
		newDockerListCommand(p, "ps", true),
		newRemoveCommand(p),
		newInspectCommand(p),
		newCommandForEachID(p, "stop", "Same as sandbox hibernate", func(ctx context.Context, o sessionOptions) error {
			return runHibernate(ctx, p, hibernateOptions{session: o})
		}),
		newCommandForEachID(p, "pause", "Same as sandbox hibernate --pause",
			func(ctx context.Context, o sessionOptions) error {
				return runHibernate(ctx, p, hibernateOptions{session: o, pause: true})
			}),
		newCommandForEachID(p, "unpause", "Same as sandbox resume", func(ctx context.Context, o sessionOptions) error {
			return runResume(ctx, p, o)
		}),
		newStartCommand(p),
	}
	for _, command := range commands {
		command.Hidden = true
	}
	return commands
}

// dockerCommandHint returns what to use in place of a command of Docker's that has no counterpart, or "".
func dockerCommandHint(group *cobra.Command, name string) string {
	if group.Name() == "image" && slices.Contains([]string{"ls", "list", "rm", "pull", "prune", "inspect"}, name) {
		return "images are the engine's, so use `docker image " + name + "`"
	}
	if group.HasParent() && group.Name() != "sandbox" {
		return ""
	}
	switch name {
	case "attach":
		return "`parallel-cc sandbox logs --follow ID` follows the output, " +
			"and `parallel-cc sandbox exec ID` opens a shell"
	case "create":
		return "use `parallel-cc sandbox-run --keep --detach`"
	case "stats", "top":
		return "use `parallel-cc sandbox status ID`"
	case "commit":
		return "use `parallel-cc templates capture`"
	case "build":
		return "`parallel-cc image build` builds the default image; build any other with `docker build`"
	case "pull", "images":
		return "images are the engine's, so use `docker " + name + "`; a run pulls its --image if that is missing"
	case "container":
		return "use `parallel-cc sandbox`"
	case "system":
		return "`parallel-cc sandbox kill --all` removes every sandbox, and `parallel-cc sandbox prune` what runs left"
	case "rename":
		return "a sandbox keeps the name that --name gave it"
	case "info":
		return "use `parallel-cc doctor`"
	}
	return ""
}

func newCommandForEachID(
	p process, name, summary string, runF func(context.Context, sessionOptions) error,
) *cobra.Command {
	var options sessionOptions
	command := &cobra.Command{Use: name + " ID...", Short: summary}
	command.RunE = options.runWithEachID(p, func(ctx context.Context) error { return runF(ctx, options) })
	options.addFlags(p, command)
	return command
}

// newDockerListCommand returns `sandbox list` with Docker's meaning of -q.
func newDockerListCommand(p process, name string, onlyLive bool) *cobra.Command {
	options := &listOptions{}
	command := &cobra.Command{
		Use:   name,
		Short: "Like sandbox list; -q prints only the IDs",
		Args:  checkArgs(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error {
			options.onlyIDs = options.onlyIDs || options.output.quiet
			options.onlyLive = onlyLive && !options.all && len(options.filter.statuses) == 0
			return runList(command.Context(), p, *options)
		},
	}
	options.addFlags(command)
	return command
}

func newInspectCommand(p process) *cobra.Command {
	command := newStatusCommand(p)
	command.Use = "inspect ID"
	command.PreRunE = func(command *cobra.Command, _ []string) error { return command.Flags().Set("json", "true") }
	return command
}

// newRemoveCommand returns `sandbox kill` with Docker's refusal to remove what is running.
func newRemoveCommand(p process) *cobra.Command {
	command := &cobra.Command{Use: "rm ID...", Short: "Like sandbox kill, but a running sandbox needs --force"}
	force := command.Flags().BoolP("force", "f", false, "also remove a sandbox that is running")
	addHiddenSwitch(command.Flags(), "volumes", "v") // A sandbox's volumes are always removed with it.
	remove := func(ctx context.Context, t target) (killDocument, string, error) {
		if !*force && isRunning(ctx, t) {
			return killDocument{}, "", hint.New(t.displayName()+" is running",
				"stop and remove it with `parallel-cc sandbox rm -f "+t.ID.Short()+"`, which applies its changes")
		}
		return killRun(ctx, t)
	}
	removal[killDocument]{applies: sandbox.CanKill, remove: remove, nothingToRemove: nothingToKill}.bind(p, command)
	return command
}

// isRunning leaves it to the caller's next step to report a session whose state cannot be found.
func isRunning(ctx context.Context, t target) bool {
	status, _ := t.Status(ctx)
	return status.IsActive()
}

// newStartCommand returns a command that runs a stopped sandbox's command again if it can, as `docker start` does.
func newStartCommand(p process) *cobra.Command {
	const summary = "Same as sandbox restart for a stopped server, and otherwise as sandbox resume"
	var options sessionOptions
	command := &cobra.Command{Use: "start ID", Short: summary}
	command.RunE = options.runWithID(func(ctx context.Context) error {
		hasStoppedCommand := p.inBackground
		err := options.openInterruptible(ctx, p, session.Changing, func(ctx context.Context, t target) error {
			hasStoppedCommand = hasStoppedCommand || (t.CanRestart() && !isRunning(ctx, t))
			return nil
		})
		switch {
		case err != nil:
			return err
		case hasStoppedCommand:
			return runRestart(ctx, p, restartOptions{session: options})
		}
		return runResume(ctx, p, options)
	})
	options.addFlags(p, command)
	return command
}
