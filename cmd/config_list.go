package cmd

import (
	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
)

type configListOptions struct {
	output     outputFlags
	showOrigin bool
}

type originsDocument struct {
	Success  bool           `json:"success"`
	Settings []config.Entry `json:"settings"`
}

func newConfigListCommand(p process) *cobra.Command {
	var options configListOptions
	command := &cobra.Command{
		Use:   "list",
		Short: "List the settings and their values",
		Long: `List every setting that has a value in the current directory, including
defaults.`,
		Example: "  parallel-cc config list --show-origin",
		Args:    checkArgs(cobra.NoArgs),
		RunE:    func(*cobra.Command, []string) error { return runConfigList(p, options) },
	}
	options.output.addJSONFlag(command)
	command.Flags().BoolVar(&options.showOrigin, "show-origin", false, "show where each value was set")
	return command
}

func runConfigList(p process, o configListOptions) error {
	l, err := newLoader(p, o.output, scope{ignoreUntrusted: true})
	if err != nil {
		return err
	}
	settings, err := l.loadSettings()
	if err != nil {
		return err
	}
	switch {
	case !o.output.json:
		return settingsTable(settings.Entries(), o.showOrigin).print(p.streams.Out)
	case o.showOrigin:
		return printJSON(p.streams.Out, originsDocument{Success: true, Settings: settings.Entries()})
	}
	return printJSON(p.streams.Out, settings.Tree())
}
