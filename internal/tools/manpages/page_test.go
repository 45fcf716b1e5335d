package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/cmd"
)

func TestEveryCommandHasItsOwnPageWithItsFlags(t *testing.T) {
	t.Parallel()
	root := cmd.Tree()
	pages := renderPages(root, "1.2.3")
	checkPages(t, pages, root)
	for _, name := range []string{
		"parallel-cc", "sandbox-run", "parallel-cc-sandbox-run", "parallel-cc-sandbox-exec", "parallel-cc-config-set",
	} {
		if pages[name] == "" {
			t.Errorf("there is no page %s", name)
		}
	}
}

// checkPages checks the pages of a command and of all its visible subcommands.
func checkPages(t *testing.T, pages map[string]string, command *cobra.Command) {
	t.Helper()
	text := pages[pageName(command)]
	if !strings.Contains(text, ".SH SYNOPSIS\n"+escape(synopsis(command))+"\n") {
		t.Errorf("%s has no page of its own", command.CommandPath())
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		shown := strings.Contains(text, escape("--"+flag.Name)+`\fR`)
		if shown == flag.Hidden {
			t.Errorf("%s --%s: hidden is %t, and shown is %t", command.CommandPath(), flag.Name, flag.Hidden, shown)
		}
	})
	for _, subcommand := range visibleSubcommands(command) {
		checkPages(t, pages, subcommand)
	}
}
