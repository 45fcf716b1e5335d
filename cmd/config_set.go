package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/terminal"
)

type configSetOptions struct {
	configKeyOptions
	values []string
}

func newConfigSetCommand(p process) *cobra.Command {
	var options configSetOptions
	command := &cobra.Command{
		Use:   "set KEY VALUE...",
		Short: "Save a setting in your config file",
		Long: `Check a value and save it in your config file. A list setting takes several
values, which replace the list in that file.`,
		Example: `  parallel-cc config set providers.docker.memoryLimit 8g
  parallel-cc config set sandbox.env CI=1 NPM_TOKEN`,
		Args:              checkArgs(cobra.MinimumNArgs(2)),
		ValidArgsFunction: completeKeyAndValue,
		RunE: func(command *cobra.Command, args []string) error {
			options.key = args[0]
			options.values = args[1:]
			return runConfigSet(command.Context(), p, options)
		},
	}
	options.output.addJSONFlag(command)
	return command
}

// completeKeyAndValue offers the keys, and after a key with a fixed set of values, those values.
func completeKeyAndValue(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 1 {
		return schema().Choices(args[0]), cobra.ShellCompDirectiveNoFileComp
	}
	return completeKey(command, args, prefix)
}

func runConfigSet(ctx context.Context, p process, o configSetOptions) error {
	l, err := newLoader(p, o.output, scope{ignoreUntrusted: true})
	if err != nil {
		return err
	}
	entry, err := config.Set(ctx, l.sources, o.key, o.values)
	if err != nil {
		return err
	}
	explainIfIneffective(p.log, l.sources, entry.Key)
	return printValue(p.output(o.output), valueDocument{Success: true, Key: entry.Key, Value: entry.Value})
}

// explainIfIneffective says why a setting that has just been stored has no effect in this directory, if it has none.
func explainIfIneffective(log *terminal.Printer, sources config.Sources, key string) {
	settings, err := config.Load(sources)
	if err != nil {
		log.Warnf("the setting was saved, but the configuration cannot be loaded: %v", err)
		return
	}
	origin := settings.Origin(key)
	if origin.Layer != config.UserFile && origin.Layer != config.Default {
		log.Infof("%s is also set by %s; to see the value in effect, run `parallel-cc config get %[1]s`", key, origin)
	}
}
