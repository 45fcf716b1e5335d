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
		newConfigSchemaCommand(p),
	)
	group.Long = `Show and change settings.

Each setting takes its value from the first of these that sets it:

  1. a flag
  2. an environment variable
  3. the project file: .parallel-cc.json or .parallel-cc.yaml in the checkout
  4. your config file: ~/.parallel-cc/config.json
  5. the default

A list combines the items from all of them.`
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
