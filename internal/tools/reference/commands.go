package main

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/cmd"
)

//go:embed text/commands_introduction.md
var commandsIntroduction string

// The command aliasPath is the same as the command originalPath.
const (
	aliasPath    = "parallel-cc sandbox run"
	originalPath = "parallel-cc sandbox-run"
)

// renderCommands returns the page that has a section for each command.
func renderCommands(root *cobra.Command) string {
	p := newPage("Command reference")
	p.addFile(commandsIntroduction)
	for _, command := range cmd.VisibleCommands(root) {
		p.add("## " + command.CommandPath())
		if command.CommandPath() == aliasPath {
			p.add("This is another name for " + link(code(originalPath), "", originalPath) + ".")
			continue
		}
		addCommand(p, command)
	}
	return p.String()
}

func addCommand(p *page, command *cobra.Command) {
	p.addCode(cmd.Synopsis(command))
	addDescription(p, cmd.Description(command))
	if len(command.Aliases) > 0 {
		p.add("Aliases: " + codeList(command.Aliases))
	}
	for _, group := range cmd.CommandGroups(command) {
		addSubcommands(p, group)
	}
	if command.Example != "" {
		p.add("**Examples**")
		p.addCode(command.Example)
	}
	for _, group := range cmd.FlagGroups(command) {
		addFlags(p, group)
	}
}

func addDescription(p *page, description string) {
	for paragraph := range strings.SplitSeq(description, "\n\n") {
		if cmd.IsPreformatted(paragraph) {
			p.addCode(paragraph)
		} else {
			// Cobra's help for the completions has headings, which would be taken for commands here.
			p.add(fromHelp(strings.TrimLeft(paragraph, "# ")))
		}
	}
}

func addSubcommands(p *page, group cmd.CommandGroup) {
	var rows [][]string
	for _, command := range group.Commands {
		rows = append(rows, []string{link(code(command.Name()), "", command.CommandPath()), fromHelp(command.Short)})
	}
	p.add("**" + group.Title + "**")
	p.addTable([]string{"Command", "Description"}, rows)
}

func addFlags(p *page, group cmd.FlagGroup) {
	flags := slices.DeleteFunc(group.Flags, func(flag cmd.FlagHelp) bool { return flag.Name == "help" })
	if len(flags) == 0 {
		return
	}
	var rows [][]string
	for _, flag := range flags {
		rows = append(rows, []string{code(flag.Syntax()), code(flag.Default), describeFlag(flag)})
	}
	p.add("**" + group.Title + "**")
	p.addTable([]string{"Flag", "Default", "Description"}, rows)
}

func describeFlag(flag cmd.FlagHelp) string {
	text := fromHelp(capitalize(flag.Usage))
	if !strings.HasSuffix(text, "...") {
		text += "."
	}
	if flag.Details != "" {
		text += " " + fromHelp(flag.Details)
	}
	if flag.Setting != "" {
		text += " Setting: " + link(code(flag.Setting), settingsFile, flag.Setting) + "."
	}
	return text
}
