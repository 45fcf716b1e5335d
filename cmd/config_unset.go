package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
)

func newConfigUnsetCommand(p process) *cobra.Command {
	var options configKeyOptions
	command := &cobra.Command{
		Use:   "unset KEY",
		Short: "Remove a setting from your config file",
		Long: `Remove a setting or a whole section from your config file. This also works for a
misspelled key.`,
		Example:           "  parallel-cc config unset providers.docker.image",
		Args:              checkArgs(cobra.ExactArgs(1)),
		ValidArgsFunction: completeKey,
		RunE: func(command *cobra.Command, args []string) error {
			options.key = args[0]
			return runConfigUnset(command.Context(), p, options)
		},
	}
	options.output.addJSONFlag(command)
	return command
}

func runConfigUnset(ctx context.Context, p process, o configKeyOptions) error {
	l, err := newLoader(p, o.output, scope{ignoreUntrusted: true})
	if err != nil {
		return err
	}
	removed, err := config.Unset(ctx, l.sources, o.key)
	if err != nil {
		return err
	}
	if !removed {
		p.log.Infof("%s is not set in your config file", o.key)
	}
	return printValue(p.output(o.output), valueDocument{Success: true, Key: o.key})
}
