package cmd

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
)

// repoUsage describes --repo.
const repoUsage = "use the checkout that contains this `directory` (default: the current one)"

// addSettingFlags defines the named flags of settings, or the flags of all settings if no name is given.
func addSettingFlags(command *cobra.Command, names ...string) {
	schema().AddFlags(command.Flags(), names...)
	for _, name := range []string{"provider", "pull", "workspace", "workspace-path", "tty", "auth-method"} {
		// The choices are looked up only during a completion, because each lookup builds the settings table.
		completeFlag(command, name, func() []string { return schema().Choices(name) })
	}
	addDetails(command.Flags(), "env-file", "Nothing in the file is expanded, and --env overrides it. "+
		"The file is treated as a secret file, so an agent cannot read it.")
	completeFlag(command, "allow-host", allow.Presets)
	completeFlag(command, "network", words(provider.NetworkNone, provider.NetworkBridge, provider.NetworkHost))
}

// completeFlag makes the shell offer choices, and no file names, for a flag. It does nothing if the command lacks the
// flag.
func completeFlag(command *cobra.Command, name string, choices func() []string) {
	_ = command.RegisterFlagCompletionFunc(name, completeWith(choices))
}

// completeWith returns a completion that offers choices, and no file names.
func completeWith(choices func() []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return choices(), cobra.ShellCompDirectiveNoFileComp
	}
}

// words returns a fixed list of choices for completeFlag.
func words(choices ...string) func() []string { return func() []string { return choices } }

// givenFlags returns the names of the flags that the user gave.
func givenFlags(flags *pflag.FlagSet) run.Flags {
	var given run.Flags
	flags.Visit(func(flag *pflag.Flag) { given = append(given, flag.Name) })
	return given
}

// stringFlag returns the value of a flag that is bound to no field, or "" if the command lacks the flag.
func stringFlag(flags *pflag.FlagSet, name string) string {
	value, _ := flags.GetString(name)
	return value
}

// boolFlag returns the value of a flag that is bound to no field, or false if the command lacks the flag.
func boolFlag(flags *pflag.FlagSet, name string) bool {
	value, _ := flags.GetBool(name)
	return value
}
