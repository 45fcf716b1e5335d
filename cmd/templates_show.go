package cmd

import (
	"context"

	"github.com/spf13/cobra"
)

type templateShowOptions struct {
	templateOptions
	showSecrets bool
}

func newTemplateShowCommand(p process) *cobra.Command {
	var options templateShowOptions
	command := &cobra.Command{
		Use:     "show NAME",
		Short:   "Show what a template does",
		Example: "  parallel-cc templates show node-20-typescript",
		Args:    checkArgs(cobra.ExactArgs(1)),
		RunE:    options.runWithName(func(context.Context) error { return runTemplateShow(p, options) }),
	}
	options.addFlags(p, command)
	command.Flags().BoolVar(&options.showSecrets, "show-secrets", false,
		"show the variables whose names suggest a secret too")
	return command
}

func runTemplateShow(p process, o templateShowOptions) error {
	l, err := o.newLoader(p)
	if err != nil {
		return err
	}
	t, err := templateStore(l.state).Get(o.name)
	if err != nil {
		return err
	}
	if !o.showSecrets {
		t = t.Redacted()
	}
	return printTemplate(p.output(o.output), t)
}
