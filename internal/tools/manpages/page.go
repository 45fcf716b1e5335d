package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// linkName is both a command and a program. Its page has the program's name,
// which also keeps it apart from the page of `sandbox run`.
const linkName = "sandbox-run"

// pages returns the roff of a command and of all that help shows below it, by page name.
func pages(command *cobra.Command, version string) map[string]string {
	all := map[string]string{}
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		all[pageName(command)] = render(command, version)
		for _, child := range children(command) {
			visit(child)
		}
	}
	visit(command)
	return all
}

func pageName(command *cobra.Command) string {
	if command.Name() == linkName {
		return linkName
	}
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

func children(command *cobra.Command) (shown []*cobra.Command) {
	for _, child := range command.Commands() {
		if child.IsAvailableCommand() {
			shown = append(shown, child)
		}
	}
	return shown
}

func render(command *cobra.Command, version string) string {
	command.InitDefaultHelpFlag()
	var p page
	name := pageName(command)
	p.addf(`.TH "%s" 1 "" "parallel-cc %s" "parallel-cc manual"`, strings.ToUpper(name), version)
	p.addf(".nh\n.ad l") // a flag or a path must not be hyphenated
	p.addf(".SH NAME\n%s \\- %s", name, command.Short)
	p.addf(".SH SYNOPSIS\n%s", synopsis(command))
	if command.Long != "" {
		p.addf(".SH DESCRIPTION")
		p.paragraphs(command.Long)
	}
	if len(command.Aliases) > 0 {
		p.addf(".SH ALIASES\n%s", strings.Join(command.Aliases, ", "))
	}
	if command.HasAvailableSubCommands() {
		p.addf(".SH COMMANDS")
	}
	for _, child := range children(command) {
		p.addf(".TP\n.B %s\n%s. See \\fB%s\\fR(1).", child.Name(), child.Short, pageName(child))
	}
	p.addf(".SH OPTIONS")
	command.Flags().VisitAll(p.option)
	if command.Example != "" {
		p.addf(".SH EXAMPLES\n.nf\n%s\n.fi", command.Example)
	}
	if command.HasParent() {
		p.addf(".SH SEE ALSO\n.BR %s (1)", pageName(command.Parent()))
	}
	return p.String()
}

func synopsis(command *cobra.Command) string {
	if command.HasAvailableSubCommands() {
		return command.CommandPath() + " COMMAND"
	}
	return command.UseLine()
}

type page struct{ strings.Builder }

// addf adds a line. The format is roff, and the texts are plain.
func (p *page) addf(format string, texts ...any) {
	for i, text := range texts {
		texts[i] = escape(fmt.Sprint(text))
	}
	fmt.Fprintf(p, format+"\n", texts...)
}

// paragraphs lets prose flow, and keeps the lines of what is indented.
func (p *page) paragraphs(text string) {
	for paragraph := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		if lines := "\n" + paragraph; strings.Contains(lines, "\n ") || strings.Contains(lines, "\n\t") {
			p.addf(".PP\n.nf\n%s\n.fi", paragraph)
		} else {
			p.addf(".PP\n%s", paragraph)
		}
	}
}

func (p *page) option(flag *pflag.Flag) {
	if flag.Hidden {
		return
	}
	names := "--" + flag.Name
	if flag.Shorthand != "" {
		names = "-" + flag.Shorthand + ", " + names
	}
	value, usage := pflag.UnquoteUsage(flag)
	switch flag.DefValue {
	case "", "0", "0s", "false", "[]":
	default:
		usage += " (default " + flag.DefValue + ")"
	}
	p.addf(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s", names, value, usage)
}

// escape keeps text from being read as roff, and what is copied from a page typeable.
func escape(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "~", `\(ti`, "^", `\(ha`).Replace(text)
	return strings.ReplaceAll("\n"+text, "\n.", "\n\\&.")[1:]
}
