package main

import (
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/cmd"
)

// linkName is both a subcommand and a symbolic link to the program. Its page is named after the link, so that
// `man sandbox-run` works. That also avoids a clash with parallel-cc-sandbox-run, the page of `sandbox run`.
const linkName = "sandbox-run"

// renderPages returns the roff source of the pages for a command and for all its visible subcommands, by page name.
func renderPages(root *cobra.Command, version string) map[string]string {
	pages := map[string]string{}
	for _, command := range cmd.VisibleCommands(root) {
		pages[pageName(command)] = renderPage(command, version)
	}
	return pages
}

func pageName(command *cobra.Command) string {
	if command.Name() == linkName {
		return linkName
	}
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

func renderPage(command *cobra.Command, version string) string {
	name := pageName(command)
	var page roffWriter
	page.linef(`.TH "%s" 1 "" "parallel-cc %s" "parallel-cc manual"`, strings.ToUpper(name), version)
	page.linef(".nh\n.ad l") // Hyphenation and justification are off, so that flags and paths stay whole.
	page.linef(".SH NAME\n%s \\- %s", name, command.Short)
	page.linef(".SH SYNOPSIS\n%s", cmd.Synopsis(command))
	if command.Long != "" {
		page.linef(".SH DESCRIPTION")
		page.paragraphs(command.Long)
	}
	if len(command.Aliases) > 0 {
		page.linef(".SH ALIASES\n%s", strings.Join(command.Aliases, ", "))
	}
	writeCommands(&page, cmd.CommandGroups(command))
	writeFlags(&page, cmd.FlagGroups(command))
	if command.Example != "" {
		page.linef(".SH EXAMPLES\n.nf\n%s\n.fi", command.Example)
	}
	if command.HasParent() {
		page.linef(".SH SEE ALSO\n.BR %s (1)", pageName(command.Parent()))
	}
	return page.String()
}

func writeCommands(page *roffWriter, groups []cmd.CommandGroup) {
	if len(groups) > 0 {
		page.linef(".SH COMMANDS")
	}
	for _, group := range groups {
		if len(groups) > 1 {
			page.linef(".SS %s", group.Title)
		}
		for _, command := range group.Commands {
			page.linef(".TP\n.B %s\n%s. See \\fB%s\\fR(1).", command.Name(), command.Short, pageName(command))
		}
	}
}

func writeFlags(page *roffWriter, groups []cmd.FlagGroup) {
	page.linef(".SH OPTIONS")
	for _, group := range groups {
		if len(groups) > 1 {
			page.linef(".SS %s", group.Title)
		}
		for _, flag := range group.Flags {
			writeFlag(page, flag)
		}
	}
}

func writeFlag(page *roffWriter, flag cmd.FlagHelp) {
	page.linef(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s", flag.Names(), flag.Placeholder, flag.UsageWithDefault())
	if flag.Details != "" {
		page.linef(".br\n%s", flag.Details)
	}
	if flag.Setting != "" {
		page.linef(".br\nSetting: %s", flag.Setting)
	}
}
