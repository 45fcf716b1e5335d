package cmd

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The titles of the flags and commands that no topic lists.
const (
	otherFlagsTitle    = "Flags"
	otherCommandsTitle = "Commands"
)

// topic is a heading in the help, with the names of the flags or commands below it, in the order that they are shown.
type topic struct {
	title string
	names []string
}

// flagTopics groups the flags of sandbox-run and `sandbox exec`. The other commands have too few flags to need that.
func flagTopics(command *cobra.Command) []topic {
	if command.Annotations[passesExitCode] == "" {
		return nil
	}
	return []topic{
		{"Common flags", []string{
			"image", "allow-host", "env", "timeout", "prompt", "branch",
			"no-apply", "audit", "keep", "detach", "name", "dry-run",
		}},
		{"Command flags", []string{"env-file", "workdir", "user", "entrypoint", "tty", "no-stdin"}},
		{"Script and CI flags", []string{shellFlag, "ci", "wait-port", "wait-timeout"}},
		{"Checkout and file flags", []string{
			"repo", "worktree", "workspace", "workspace-path", "mount", "hide", "show",
		}},
		{"Network and credential flags", []string{
			"network", "publish", "ssh-key", "confirm-ssh-key", "npm-token", "npm-registry", "registry-settings",
		}},
		{"Agent flags", []string{
			"prompt-file", "budget", "model", "agent", "agent-arg", "auth-method", "allow-server-tools",
		}},
		{"Commit and pull request flags", []string{
			"git-live", "target-branch", "include-uncommitted", "git-user", "git-email",
		}},
		{"Batch flags", []string{
			"multi", "task", "task-file", "exec", "max-concurrent", "fail-fast", "total-budget", "output-dir", "resume",
		}},
		{"Resource limit flags", []string{"memory", "cpus", "pids", "shm-size"}},
		{"Sandbox flags", []string{
			"use-template", "warm", "pull", "no-cache", "read-only", "runtime", "label", "container", "no-cleanup",
			sessionIDFlag,
		}},
		{"Provider flags", append([]string{"provider"}, schema().ExclusiveFlags()...)},
		{"Output flags", []string{"json", "quiet", "verbose", "help"}},
	}
}

// commandTopics groups the subcommands of the commands that have many.
func commandTopics(command *cobra.Command) []topic {
	switch command.CommandPath() {
	case programName:
		return []topic{
			{"Main commands", []string{runCommandName, "sandbox", "templates", "budget"}},
			{"Setup commands", []string{"doctor", "config", "providers", "image", "completion", "version"}},
		}
	case programName + " sandbox":
		return []topic{
			{"Run commands", []string{"run", "exec"}},
			{"Inspect sandboxes", []string{"list", "status", "logs", "wait"}},
			{"Review changes", []string{"diff", "apply", "merge", "discard"}},
			{"Copy files and forward ports", []string{"cp", "download", "port"}},
			{"Manage sandboxes", []string{"update", "hibernate", "resume", "restart", "kill", "prune"}},
		}
	}
	return nil
}

// FlagGroup is a heading in the help, with the flags below it.
type FlagGroup struct {
	Title string
	Flags []FlagHelp
}

// FlagGroups returns every visible flag of a command, grouped and ordered as in its help.
func FlagGroups(command *cobra.Command) []FlagGroup {
	var flags []FlagHelp
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			flags = append(flags, newFlagHelp(flag))
		}
	})
	var groups []FlagGroup
	for _, t := range flagTopics(command) {
		var members []FlagHelp
		members, flags = takeNamed(flags, t.names, func(flag FlagHelp) string { return flag.Name })
		groups = append(groups, FlagGroup{Title: t.title, Flags: members})
	}
	groups = append(groups, FlagGroup{Title: otherFlagsTitle, Flags: flags})
	return slices.DeleteFunc(groups, func(group FlagGroup) bool { return len(group.Flags) == 0 })
}

// CommandGroup is a heading in the help, with the subcommands below it.
type CommandGroup struct {
	Title    string
	Commands []*cobra.Command
}

// CommandGroups returns every visible subcommand of a command, grouped and ordered as in its help.
func CommandGroups(command *cobra.Command) []CommandGroup {
	isHidden := func(subcommand *cobra.Command) bool { return !subcommand.IsAvailableCommand() }
	commands := slices.DeleteFunc(slices.Clone(command.Commands()), isHidden)
	var groups []CommandGroup
	for _, t := range commandTopics(command) {
		var members []*cobra.Command
		members, commands = takeNamed(commands, t.names, (*cobra.Command).Name)
		groups = append(groups, CommandGroup{Title: t.title, Commands: members})
	}
	groups = append(groups, CommandGroup{Title: otherCommandsTitle, Commands: commands})
	return slices.DeleteFunc(groups, func(group CommandGroup) bool { return len(group.Commands) == 0 })
}

// VisibleCommands returns a command and all the visible commands below it, in the order of the help.
func VisibleCommands(command *cobra.Command) []*cobra.Command {
	commands := []*cobra.Command{command}
	for _, group := range CommandGroups(command) {
		for _, subcommand := range group.Commands {
			commands = append(commands, VisibleCommands(subcommand)...)
		}
	}
	return commands
}

// takeNamed returns the items that names lists, in the order of names, and the remaining items.
func takeNamed[T any](items []T, names []string, nameOf func(T) string) (taken, rest []T) {
	rest = slices.Clone(items)
	for _, name := range names {
		i := slices.IndexFunc(rest, func(item T) bool { return nameOf(item) == name })
		if i >= 0 {
			taken = append(taken, rest[i])
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return taken, rest
}
