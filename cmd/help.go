package cmd

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/terminal"
)

// The help is as wide as the terminal, within these bounds.
const (
	minHelpWidth = 80
	maxHelpWidth = 100
)

// printHelp replaces cobra's help, which neither groups flags nor wraps lines.
func printHelp(p process, command *cobra.Command) {
	_, columns := terminal.Size(p.streams.Out)
	width := min(max(columns, minHelpWidth), maxHelpWidth)
	_, _ = io.WriteString(command.OutOrStdout(), renderHelp(command, width)) // Cobra takes no error from the help.
}

func renderHelp(command *cobra.Command, width int) string {
	sections := []string{
		wrapParagraphs(Description(command), width),
		"Usage:\n  " + Synopsis(command) + "\n",
	}
	sections = append(sections, commandSections(command, width)...)
	if command.Example != "" {
		sections = append(sections, "Examples:\n"+command.Example+"\n")
	}
	sections = append(sections, flagSections(command, width)...)
	if command.HasAvailableSubCommands() {
		sections = append(sections, "Run `"+command.CommandPath()+" COMMAND --help` for more about a command.\n")
	}
	return strings.Join(sections, "\n")
}

// Description returns a command's long description, or its summary as a sentence if it has no long description.
func Description(command *cobra.Command) string {
	return cmp.Or(strings.TrimSpace(command.Long), command.Short+".")
}

// Synopsis returns the line that shows how a command is called.
func Synopsis(command *cobra.Command) string {
	if command.HasAvailableSubCommands() {
		return command.CommandPath() + " [command]"
	}
	return command.UseLine()
}

func commandSections(command *cobra.Command, width int) []string {
	var lists []helpList
	for _, group := range CommandGroups(command) {
		list := helpList{title: group.Title}
		for _, subcommand := range group.Commands {
			list.entries = append(list.entries, helpEntry{term: subcommand.Name(), text: subcommand.Short})
		}
		lists = append(lists, list)
	}
	return renderLists(lists, width)
}

func flagSections(command *cobra.Command, width int) []string {
	var lists []helpList
	for _, group := range FlagGroups(command) {
		list := helpList{title: group.Title}
		for _, flag := range group.Flags {
			term := flag.Syntax()
			if flag.Shorthand == "" {
				term = "    " + term // The long names line up, whether or not a short name comes first.
			}
			list.entries = append(list.entries, helpEntry{term: term, text: flag.UsageWithDefault()})
		}
		lists = append(lists, list)
	}
	return renderLists(lists, width)
}

// helpList is a heading with commands or flags below it.
type helpList struct {
	title   string
	entries []helpEntry
}

type helpEntry struct{ term, text string }

// renderLists returns the text of each list. The descriptions of all the lists start in the same column.
func renderLists(lists []helpList, width int) []string {
	termWidth := 0
	for _, list := range lists {
		for _, entry := range list.entries {
			termWidth = max(termWidth, len(entry.term))
		}
	}
	indent := strings.Repeat(" ", len("  ")+termWidth+len("  "))
	var sections []string
	for _, list := range lists {
		var text strings.Builder
		text.WriteString(list.title + ":\n")
		for _, entry := range list.entries {
			lines := wrapWords(entry.text, width-len(indent))
			fmt.Fprintf(&text, "  %-*s  %s\n", termWidth, entry.term, strings.Join(lines, "\n"+indent))
		}
		sections = append(sections, text.String())
	}
	return sections
}

// wrapParagraphs wraps each paragraph of text, except those that are preformatted.
func wrapParagraphs(text string, width int) string {
	paragraphs := strings.Split(text, "\n\n")
	for i, paragraph := range paragraphs {
		if !IsPreformatted(paragraph) {
			paragraphs[i] = strings.Join(wrapWords(paragraph, width), "\n")
		}
	}
	return strings.Join(paragraphs, "\n\n") + "\n"
}

// IsPreformatted reports whether a paragraph of a description must keep its line breaks. That is so if it has an
// indented line, as a list or an example does.
func IsPreformatted(paragraph string) bool {
	isIndented := func(line string) bool { return strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t") }
	return slices.ContainsFunc(strings.Split(paragraph, "\n"), isIndented)
}

// wrapWords breaks text into lines of at most width bytes. A word that is longer than that gets a line of its own.
func wrapWords(text string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		last := len(lines) - 1
		if last >= 0 && len(lines[last])+len(" ")+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
