package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// linkName is both a subcommand and a symbolic link to the program. Its page is named after the link, so that
// `man sandbox-run` works. That also avoids a clash with parallel-cc-sandbox-run, the page of `sandbox run`.
const linkName = "sandbox-run"

// renderPages returns the roff source of the pages for a command and for all its visible subcommands, by page name.
func renderPages(command *cobra.Command, version string) map[string]string {
	pages := map[string]string{pageName(command): renderPage(command, version)}
	for _, subcommand := range visibleSubcommands(command) {
		maps.Copy(pages, renderPages(subcommand, version))
	}
	return pages
}

func pageName(command *cobra.Command) string {
	if command.Name() == linkName {
		return linkName
	}
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

// visibleSubcommands returns the subcommands that the command's help lists.
func visibleSubcommands(command *cobra.Command) []*cobra.Command {
	var visible []*cobra.Command
	for _, subcommand := range command.Commands() {
		if subcommand.IsAvailableCommand() {
			visible = append(visible, subcommand)
		}
	}
	return visible
}

func renderPage(command *cobra.Command, version string) string {
	command.InitDefaultHelpFlag()
	name := pageName(command)
	var page roffWriter
	page.linef(`.TH "%s" 1 "" "parallel-cc %s" "parallel-cc manual"`, strings.ToUpper(name), version)
	page.linef(".nh\n.ad l") // Hyphenation and justification are off, so that flags and paths stay whole.
	page.linef(".SH NAME\n%s \\- %s", name, command.Short)
	page.linef(".SH SYNOPSIS\n%s", synopsis(command))
	if command.Long != "" {
		page.linef(".SH DESCRIPTION")
		page.paragraphs(command.Long)
	}
	if len(command.Aliases) > 0 {
		page.linef(".SH ALIASES\n%s", strings.Join(command.Aliases, ", "))
	}
	if command.HasAvailableSubCommands() {
		page.linef(".SH COMMANDS")
	}
	for _, subcommand := range visibleSubcommands(command) {
		page.linef(".TP\n.B %s\n%s. See \\fB%s\\fR(1).", subcommand.Name(), subcommand.Short, pageName(subcommand))
	}
	page.linef(".SH OPTIONS")
	command.Flags().VisitAll(func(flag *pflag.Flag) { writeFlag(&page, flag) })
	if command.Example != "" {
		page.linef(".SH EXAMPLES\n.nf\n%s\n.fi", command.Example)
	}
	if command.HasParent() {
		page.linef(".SH SEE ALSO\n.BR %s (1)", pageName(command.Parent()))
	}
	return page.String()
}

func synopsis(command *cobra.Command) string {
	if command.HasAvailableSubCommands() {
		return command.CommandPath() + " COMMAND"
	}
	return command.UseLine()
}

func writeFlag(page *roffWriter, flag *pflag.Flag) {
	if flag.Hidden {
		return
	}
	names := "--" + flag.Name
	if flag.Shorthand != "" {
		names = "-" + flag.Shorthand + ", " + names
	}
	placeholder, usage := pflag.UnquoteUsage(flag)
	if !isZeroValue(flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	page.linef(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s", names, placeholder, usage)
}

// isZeroValue reports whether text is how pflag prints the zero value of a flag's type.
func isZeroValue(text string) bool {
	return slices.Contains([]string{"", "0", "0s", "false", "[]"}, text)
}
