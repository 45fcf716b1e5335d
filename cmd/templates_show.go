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
		Short:   "Show a template's image, setup commands and environment",
		Example: "  parallel-cc templates show node-20-typescript",
		Args:    checkArgs(cobra.ExactArgs(1)),
		RunE:    options.runWithName(func(context.Context) error { return runTemplateShow(p, options) }),
	}
	options.addFlags(p, command)
	command.Flags().BoolVar(&options.showSecrets, "show-secrets", false,
		"do not mask environment variables that look like secrets")
	addDetails(command.Flags(), "show-secrets", "A variable is masked if its name contains token, key, secret, "+
		"password, credential or auth, or if its value looks like a secret.")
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
