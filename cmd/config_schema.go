package cmd

import (
	"github.com/spf13/cobra"
)

func newConfigSchemaCommand(p process) *cobra.Command {
	var output outputFlags
	command := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the config files",
		Long: `Print a JSON Schema for your config file and for project files, so that an
editor can complete and check them. Save the schema to a file, and refer to that
file at the top of the config file.

In JSON, add this key:

  "$schema": "./parallel-cc.schema.json"

In YAML, add this comment:

  # yaml-language-server: $schema=./parallel-cc.schema.json

Save the schema again after you upgrade parallel-cc.`,
		Example: "  parallel-cc config schema > parallel-cc.schema.json",
		Args:    checkArgs(cobra.NoArgs),
		RunE:    func(*cobra.Command, []string) error { return runConfigSchema(p) },
	}
	output.addJSONFlag(command) // The schema is JSON either way, but scripts can pass --json to every command.
	return command
}

func runConfigSchema(p process) error {
	text, err := schema().JSONSchema()
	if err != nil {
		return err
	}
	_, err = p.streams.Out.Write(text)
	return exitOnClosedPipe(err)
}
