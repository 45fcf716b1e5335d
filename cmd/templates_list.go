package cmd

import (
	"github.com/spf13/cobra"
)

func newTemplateListCommand(p process) *cobra.Command {
	var options templateOptions
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the built-in and custom templates",
		Example: "  parallel-cc templates list",
		Args:    checkArgs(cobra.ExactArgs(0)),
		RunE:    func(*cobra.Command, []string) error { return runTemplateList(p, options) },
	}
	options.addFlags(p, command)
	return command
}

func runTemplateList(p process, o templateOptions) error {
	l, err := o.newLoader(p)
	if err != nil {
		return err
	}
	templates, skipped, err := templateStore(l.state).List()
	if err != nil {
		return err
	}
	for _, problem := range skipped {
		p.log.Warnf("skipped a template: %v", problem)
	}
	return printTemplateList(p.output(o.output), templates)
}
