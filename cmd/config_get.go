package cmd

import (
	"github.com/spf13/cobra"
)

func newConfigGetCommand(p process) *cobra.Command {
	var options configKeyOptions
	command := &cobra.Command{
		Use:               "get KEY",
		Short:             "Print the value of a setting",
		Long:              `Print the value that a setting has in the current directory.`,
		Example:           "  parallel-cc config get providers.docker.image",
		Args:              checkArgs(cobra.ExactArgs(1)),
		ValidArgsFunction: completeKey,
		RunE: func(_ *cobra.Command, args []string) error {
			options.key = args[0]
			return runConfigGet(p, options)
		},
	}
	options.output.addJSONFlag(command)
	return command
}

func runConfigGet(p process, o configKeyOptions) error {
	l, err := newLoader(p, o.output, scope{ignoreUntrusted: true})
	if err != nil {
		return err
	}
	settings, err := l.loadSettings()
	if err != nil {
		return err
	}
	key, value, err := settings.Get(o.key)
	if err != nil {
		return err
	}
	return printValue(p.output(o.output), valueDocument{Key: key, Value: value})
}
