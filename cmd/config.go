package cmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
)

func newConfig(a *app) *cobra.Command {
	command := group("config", "Show and change settings",
		newConfigSet(a), newConfigUnset(a), newConfigGet(a), newConfigList(a), newConfigTrust(a))
	command.Long = `Show and change settings.

A flag beats a variable, which beats the project's .parallel-cc.json or
.parallel-cc.yaml, which beats your own config.json, which beats the default.`
	for _, sub := range command.Commands() {
		a.addJSONFlag(sub)
	}
	return command
}

// configCommand makes a subcommand that starts from the surroundings.
func (a *app) configCommand(command *cobra.Command, run func(s place, args []string) error) *cobra.Command {
	command.RunE = func(command *cobra.Command, args []string) error {
		s, err := a.locate(command, "")
		if err != nil {
			return err
		}
		s.sources.IgnoreUntrusted = true
		return run(s, args)
	}
	return command
}

// completeKey offers the keys, and then the values of a key that has few.
func (a *app) completeKey(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var words []string
	if len(args) == 0 {
		words = schema().Keys()
	} else if len(args) == 1 && command.Name() == "set" {
		words = schema().Choices(args[0])
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

// valueDocument is on one line, as the TypeScript parallel-cc prints it.
type valueDocument struct {
	Success bool         `json:"success,omitempty"`
	Key     string       `json:"key"`
	Value   *config.Node `json:"value,omitempty"`
}

func (a *app) printValue(document valueDocument) error {
	if a.json {
		return printJSON(a.streams.Out, document, false)
	}
	text := "(not set)"
	if document.Value != nil {
		text = document.Value.String()
	}
	_, err := fmt.Fprintln(a.streams.Out, oneLine(document.Key+": "+text))
	return err
}

func newConfigSet(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "set KEY VALUE...",
		Short: "Store a setting in your config file",
		Example: `  parallel-cc config set providers.docker.memoryLimit 8g
  parallel-cc config set sandbox.env CI=1 NPM_TOKEN`,
		Args:              arguments(cobra.MinimumNArgs(2)),
		ValidArgsFunction: a.completeKey,
	}
	return a.configCommand(command, func(s place, args []string) error {
		entry, err := config.Set(command.Context(), s.sources, args[0], args[1:])
		if err != nil {
			return err
		}
		if loaded, err := config.Load(s.sources); err != nil {
			a.log.Warnf("the setting is stored, but %v", err)
		} else if origin := loaded.Origin(entry.Key); origin.Layer != config.UserFile && origin.Layer != config.Default {
			a.log.Infof("here, %s takes precedence", origin)
		}
		return a.printValue(valueDocument{true, entry.Key, entry.Value})
	})
}

func newConfigUnset(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:               "unset KEY",
		Short:             "Remove a setting from your config file",
		Example:           "  parallel-cc config unset providers.docker.image",
		Args:              arguments(cobra.ExactArgs(1)),
		ValidArgsFunction: a.completeKey,
	}
	return a.configCommand(command, func(s place, args []string) error {
		removed, err := config.Unset(command.Context(), s.sources, args[0])
		if err != nil {
			return err
		}
		if !removed {
			a.log.Infof("your config file does not have %s", args[0])
		}
		return a.printValue(valueDocument{Success: true, Key: args[0]})
	})
}

func newConfigGet(a *app) *cobra.Command {
	return a.configCommand(&cobra.Command{
		Use:               "get KEY",
		Short:             "Print the value of a setting here",
		Example:           "  parallel-cc config get providers.docker.image",
		Args:              arguments(cobra.ExactArgs(1)),
		ValidArgsFunction: a.completeKey,
	}, func(s place, args []string) error {
		loaded, err := a.load(s)
		if err != nil {
			return err
		}
		key, value, err := loaded.Get(args[0])
		if err != nil {
			return err
		}
		return a.printValue(valueDocument{Key: key, Value: value})
	})
}

type originsDocument struct {
	Success  bool           `json:"success"`
	Settings []config.Entry `json:"settings"`
}

func newConfigList(a *app) *cobra.Command {
	var showOrigin bool
	command := &cobra.Command{
		Use:     "list",
		Short:   "Print every setting that has a value here",
		Example: "  parallel-cc config list --show-origin",
		Args:    arguments(cobra.NoArgs),
	}
	command.Flags().BoolVar(&showOrigin, "show-origin", false, "say where each value came from")
	return a.configCommand(command, func(s place, _ []string) error {
		loaded, err := a.load(s)
		switch {
		case err != nil:
			return err
		case a.json && showOrigin:
			return printJSON(a.streams.Out, originsDocument{true, loaded.Entries()}, true)
		case a.json:
			return printJSON(a.streams.Out, loaded.Tree(), true)
		}
		return printTable(a.streams.Out, entryRows(loaded.Entries(), showOrigin))
	})
}

func entryRows(entries []config.Entry, showOrigin bool) [][]string {
	var rows [][]string
	for _, entry := range entries {
		row := []string{entry.Key, entry.Value.String()}
		if showOrigin {
			row = append(row, entry.Origin.String())
		}
		rows = append(rows, row)
	}
	return rows
}
