package cmd

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/sandbox/pool"
)

const programName = "parallel-cc"

// runCommandName is the name of the main command, and of the link to the program that runs that command directly.
const runCommandName = "sandbox-run"

// legacyPrefix turns the name of a command below `sandbox` into its name in the TypeScript parallel-cc.
const legacyPrefix = "sandbox-"

// Tree returns every command, for the man pages, the completions and the reference. The commands must not be run.
func Tree() *cobra.Command {
	root := newRootCommand(process{})
	root.InitDefaultCompletionCmd()
	for _, command := range VisibleCommands(root) {
		command.InitDefaultHelpFlag()
	}
	return root
}

// Settings describes every setting, for the reference.
func Settings() config.Schema { return schema() }

func newRootCommand(p process) *cobra.Command {
	root := newGroup(programName, "Run commands and agents on your checkout in a sandbox", topLevelCommands(p)...)
	root.Long = `Run a command or a coding agent on your checkout, in a sandbox.

The sandbox can read and change the checkout. By default it has no network
access, and cannot see your other files, environment variables or credentials.`
	root.Example = `  parallel-cc doctor
  parallel-cc sandbox-run -- make test
  parallel-cc sandbox-run --allow-host @npm -- npm ci
  parallel-cc sandbox-run --prompt "Fix the failing test" --branch auto`
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.Version = versionOf(p.build)
	root.SetVersionTemplate("{{.Version}}\n")
	root.Flags().BoolP("version", "V", false, "print the version")
	root.SetFlagErrorFunc(usageError)
	root.SetHelpFunc(func(command *cobra.Command, _ []string) { printHelp(p, command) })
	return root
}

// topLevelCommands returns the command that the first argument names, or all commands if it names none. Constructing
// only one saves several milliseconds of every start, because each command with settings builds the settings table.
func topLevelCommands(p process) []*cobra.Command {
	constructors := map[string]func(process) *cobra.Command{
		runCommandName: func(p process) *cobra.Command { return newRunCommand(p, runCommandName, runSandbox) },
		"sandbox":      newSandboxGroup,
		"templates":    newTemplatesGroup,
		"doctor":       newDoctorCommand,
		"providers":    newProvidersCommand,
		"config":       newConfigGroup,
		"budget":       newBudgetGroup,
		"image":        newImageGroup,
		"version":      newVersionCommand,

		"budget-status":    newLegacyBudgetStatusCommand,
		pool.WorkerCommand: newPoolWorkerCommand,
	}
	var name string
	if len(p.args) > 0 {
		name = p.args[0]
	}
	if construct, ok := constructors[name]; ok {
		return []*cobra.Command{construct(p)}
	}
	var commands []*cobra.Command
	for _, construct := range constructors {
		commands = append(commands, construct(p))
	}
	// These are hidden, so the help does not need them.
	if strings.HasPrefix(name, legacyPrefix) {
		commands = append(commands, legacySessionCommands(p)...)
	}
	return commands
}

func newSandboxGroup(p process) *cobra.Command {
	group := newGroup("sandbox", "Manage sandboxes and review their changes", sandboxCommands(p)...)
	group.Long = `Manage sandboxes, and review and apply their changes.

In these commands, ID is the name that you gave with --name, or the ID that
sandbox list shows. A unique prefix of an ID also works. It needs 8 characters
for kill, discard, apply, hibernate and restart, and 4 for exec, cp, update and
resume.

Docker's names work too: ps, ls, rm, stop, start, pause, unpause and inspect.`
	return group
}

// sandboxCommands returns the commands below `sandbox`. For a run or an exec, which a makefile may start for every
// line, it constructs only that command.
func sandboxCommands(p process) []*cobra.Command {
	switch strings.Join(p.args[:min(len(p.args), 2)], " ") {
	case "sandbox run":
		return []*cobra.Command{newRunCommand(p, "run", runSandbox)}
	case "sandbox exec":
		return []*cobra.Command{newExecCommand(p, runExec)}
	}
	others := []*cobra.Command{newRunCommand(p, "run", runSandbox), newWaitCommand(p), newRestartCommand(p)}
	return slices.Concat(sessionCommands(p), others, dockerCommands(p))
}

// sessionCommands returns the commands below `sandbox` that work on existing sessions.
func sessionCommands(p process) []*cobra.Command {
	return []*cobra.Command{
		newListCommand(p),
		newStatusCommand(p),
		newLogsCommand(p),
		newExecCommand(p, runExec),
		newCopyCommand(p),
		newDownloadCommand(p),
		newPortCommand(p),
		newUpdateCommand(p),
		newHibernateCommand(p),
		newResumeCommand(p),
		newKillCommand(p),
		newDiffCommand(p),
		newApplyCommand(p),
		newMergeCommand(p),
		newDiscardCommand(p),
		newPruneCommand(p),
	}
}

// legacySessionCommands returns the session commands under hidden names such as sandbox-list, which scripts for the
// TypeScript parallel-cc use.
func legacySessionCommands(p process) []*cobra.Command {
	commands := sessionCommands(p)
	for _, command := range commands {
		command.Use = legacyPrefix + command.Use
		command.Hidden = true
	}
	return commands
}
