package cmd

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox/files"
)

type templateExportOptions struct {
	templateOptions
	file string
}

func newTemplateExportCommand(p process) *cobra.Command {
	var options templateExportOptions
	command := &cobra.Command{
		Use:   "export NAME",
		Short: "Export a template as JSON",
		Long: `Export a template as JSON. The output includes any secrets in the template's
environment variables, and does not include a captured image.`,
		Example: "  parallel-cc templates export web --output web.json",
		Args:    checkArgs(cobra.ExactArgs(1)),
		RunE:    options.runWithName(func(context.Context) error { return runTemplateExport(p, options) }),
	}
	options.addFlags(p, command)
	command.Flags().StringVarP(&options.file, "output", "o", "", "write to this `file` instead of stdout")
	return command
}

func runTemplateExport(p process, o templateExportOptions) error {
	l, err := o.newLoader(p)
	if err != nil {
		return err
	}
	t, err := templateStore(l.state).Get(o.name)
	if err != nil {
		return err
	}
	if t.Captured() {
		p.log.Warnf("the export does not include the template's captured image; "+
			"to share both, run `parallel-cc templates publish %s`", t.Name)
	}
	if o.file == "" || o.file == files.Stream {
		return printJSON(p.streams.Out, t)
	}
	content, err := t.Encode()
	if err != nil {
		return err
	}
	// Only the user may read the file, because it may hold secrets.
	if err := os.WriteFile(config.HostPath(p.env, o.file), content, 0o600); err != nil {
		return hint.With(err, "choose a file in a directory that you can write to")
	}
	message := fmt.Sprintf("Template %q exported to %s", t.Name, o.file)
	return printSuccess(p.output(o.output), templateDocument{Success: true, Message: message}, message)
}
