package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/cmd"
)

func TestEveryCommandHasItsOwnPageWithItsFlags(t *testing.T) {
	root := cmd.Tree()
	all := pages(root, "1.2.3")
	var check func(*cobra.Command)
	check = func(command *cobra.Command) {
		text := all[pageName(command)]
		if !strings.Contains(text, ".SH SYNOPSIS\n"+escape(synopsis(command))+"\n") {
			t.Errorf("%s has no page of its own", command.CommandPath())
		}
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if shown := strings.Contains(text, escape("--"+flag.Name)+`\fR`); shown == flag.Hidden {
				t.Errorf("%s --%s: hidden is %t, and shown is %t", command.CommandPath(), flag.Name, flag.Hidden, shown)
			}
		})
		for _, child := range children(command) {
			check(child)
		}
	}
	check(root)
	for _, name := range []string{"parallel-cc", "sandbox-run", "parallel-cc-sandbox-run", "parallel-cc-sandbox-exec", "parallel-cc-config-set"} {
		if all[name] == "" {
			t.Errorf("there is no page %s", name)
		}
	}
}

func TestTextIsNotReadAsRoff(t *testing.T) {
	for text, want := range map[string]string{
		"--flag":        `\-\-flag`,
		`C:\new`:        `C:\enew`,
		".env\n.git":    "\\&.env\n\\&.git",
		"'quoted' a.b~": `\(aqquoted\(aq a.b\(ti`,
	} {
		if got := escape(text); got != want {
			t.Errorf("escape(%q) = %q, want %q", text, got, want)
		}
	}
}
