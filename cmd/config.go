package cmd

import (
	"github.com/spf13/cobra"
)

func newConfigGroup(p process) *cobra.Command {
	group := newGroup("config", "Show and change settings",
		newConfigSetCommand(p),
		newConfigUnsetCommand(p),
		newConfigGetCommand(p),
		newConfigListCommand(p),
		newConfigTrustCommand(p),
	)
	group.Long = `Show and change settings.

A flag beats a variable, which beats the project's .parallel-cc.json or
.parallel-cc.yaml, which beats your own config.json, which beats the default.`
	return group
}

// configKeyOptions are the options of a command that works on one setting.
type configKeyOptions struct {
	output outputFlags
	key    string
}

// completeKey offers the keys of the settings as the first argument.
func completeKey(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return schema().Keys(), cobra.ShellCompDirectiveNoFileComp
}
