package cmd

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox/files"
	"parallel-cc/internal/template"
	"parallel-cc/internal/terminal"
)

type templateImportOptions struct {
	templateOptions
	// file is empty if the user named none.
	file string
}

func newTemplateImportCommand(p process) *cobra.Command {
	var options templateImportOptions
	command := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Import a template from a JSON file or stdin",
		Long: `Import a template from a JSON file, or from stdin. An existing template is never
overwritten.

Read the file first. When the template is used, its setup commands run on your
checkout and can connect to the hosts that it lists.`,
		Example: "  parallel-cc templates import --file web.json",
		Args:    checkArgs(cobra.MaximumNArgs(1)),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 && options.file != "" {
				return hint.New("a FILE argument cannot be used with --file", "import one file at a time")
			}
			if len(args) > 0 {
				options.file = args[0]
			}
			return runTemplateImport(command.Context(), p, options)
		},
	}
	options.addFlags(p, command)
	command.ValidArgsFunction = nil // The argument is a file, and not a template's name.
	command.Flags().StringVar(&options.file, "file", "", "read this `file` instead of stdin")
	return command
}

func runTemplateImport(ctx context.Context, p process, o templateImportOptions) error {
	l, err := o.newLoader(p)
	if err != nil {
		return err
	}
	if o.file == "" && terminal.IsTerminal(p.streams.In) {
		return hint.New("no template was given", "give the path of a template file, or pipe its content to stdin")
	}
	input, err := readInput(p, cmp.Or(o.file, files.Stream))
	if err != nil {
		return err
	}
	parsed, err := template.Parse(input.name, input.content)
	if err != nil {
		return templateError{err: err}
	}
	stored, err := templateStore(l.state).Add(ctx, parsed)
	if err != nil {
		return templateError{err: err}
	}
	return printTemplateAdded(p.output(o.output), stored, "imported")
}
