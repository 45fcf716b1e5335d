// Command reference writes the pages of the manual that are generated from the code: the commands, the settings, and
// the JSON Schema of the config files. `make docs` runs it.
//
//	go run ./internal/tools/reference DIRECTORY
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"parallel-cc/cmd"
)

// The pages link to each other by these names.
const (
	commandsFile = "cli.md"
	settingsFile = "settings.md"
	schemaFile   = "config.schema.json"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "reference:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: reference DIRECTORY")
	}
	dir := args[0]
	files, err := generate()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, file := range files {
		if err := os.WriteFile(filepath.Join(dir, file.name), []byte(file.content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

type generatedFile struct{ name, content string }

// generate reads no file and no environment variable, so its result is the same on every machine.
func generate() ([]generatedFile, error) {
	schema, err := cmd.Settings().JSONSchema()
	if err != nil {
		return nil, err
	}
	return []generatedFile{
		{name: commandsFile, content: renderCommands(cmd.Tree())},
		{name: settingsFile, content: renderSettings(cmd.Settings().Documentation())},
		{name: schemaFile, content: string(schema)},
	}, nil
}
