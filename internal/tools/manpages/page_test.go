package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/cmd"
	"parallel-cc/internal/test/testrig"
)

func TestEveryCommandHasItsOwnPageWithItsFlags(t *testing.T) {
	t.Parallel()
	root := cmd.Tree()
	pages := renderPages(root, "1.2.3")
	for _, command := range cmd.VisibleCommands(root) {
		checkPage(t, pages[pageName(command)], command)
	}
	for _, name := range []string{
		"parallel-cc", "sandbox-run", "parallel-cc-sandbox-run", "parallel-cc-sandbox-exec", "parallel-cc-config-set",
	} {
		if pages[name] == "" {
			t.Errorf("there is no page %s", name)
		}
	}
}

func TestThePageOfARunGroupsItsFlags(t *testing.T) {
	t.Parallel()
	testrig.Contains(t, renderPages(cmd.Tree(), "1.2.3")["sandbox-run"],
		".SH OPTIONS\n.SS Common flags\n.TP\n"+`\fB\-\-image\fR`, ".SS Batch flags\n",
		"Setting: providers.docker.image", "up to 100,000 characters")
}

func checkPage(t *testing.T, text string, command *cobra.Command) {
	t.Helper()
	if !strings.Contains(text, ".SH SYNOPSIS\n"+escape(cmd.Synopsis(command))+"\n") {
		t.Errorf("%s has no page of its own", command.CommandPath())
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		shown := strings.Contains(text, escape("--"+flag.Name)+`\fR`)
		if shown == flag.Hidden {
			t.Errorf("%s --%s: hidden is %t, and shown is %t", command.CommandPath(), flag.Name, flag.Hidden, shown)
		}
	})
}
