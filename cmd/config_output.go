package cmd

import (
	"fmt"

	"parallel-cc/internal/config"
)

// valueDocument describes one setting. It is printed on one line, as in the TypeScript parallel-cc.
type valueDocument struct {
	Success bool         `json:"success,omitempty"`
	Key     string       `json:"key"`
	Value   *config.Node `json:"value,omitempty"`
}

func printValue(out output, document valueDocument) error {
	if out.json {
		return printJSONLine(out.stdout, document)
	}
	value := "(not set)"
	if document.Value != nil {
		value = document.Value.String()
	}
	_, err := fmt.Fprintln(out.stdout, oneLine(document.Key+": "+value))
	return err
}

func settingsTable(entries []config.Entry, showOrigin bool) table {
	var rows table
	for _, entry := range entries {
		if showOrigin {
			rows.add(entry.Key, entry.Value.String(), entry.Origin.String())
		} else {
			rows.add(entry.Key, entry.Value.String())
		}
	}
	return rows
}
