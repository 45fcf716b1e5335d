package cmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"parallel-cc/internal/sandbox/capture"
	"parallel-cc/internal/session"
	"parallel-cc/internal/template"
)

type templateCaptureOptions struct {
	session           sessionOptions
	name, description string
	include, paths    []string
}

func newTemplateCaptureCommand(p process) *cobra.Command {
	var options templateCaptureOptions
	command := &cobra.Command{
		Use:   "capture ID NAME",
		Short: "Save a prepared sandbox as a template",
		Long: `Save a running kept sandbox as a template, so that later runs can skip the
setup. The template's image has what was installed in the sandbox, its home
directory, and the paths that you give with --path.

The environment variables that you passed are left out. So are files that look
like credentials, and files that contain a secret that you passed.`,
		Example: `  parallel-cc sandbox-run --keep --name prep --allow-host @npm -- npm ci
  parallel-cc templates capture prep web --path node_modules
  parallel-cc sandbox-run --use-template web -- npm test`,
		RunE: func(command *cobra.Command, args []string) error {
			names, err := options.session.takeID(command, args)
			if err != nil || len(names) != 1 {
				return usageError(command, fmt.Errorf(
					"expected a sandbox ID and a template name, but got %s", countOf(len(args), "argument")))
			}
			options.name = names[0]
			return runTemplateCapture(command.Context(), p, options)
		},
	}
	options.session.addFlags(p, command)
	flags := command.Flags()
	flags.StringArrayVar(&options.include, "include", nil,
		"capture the files at this `path` even if they look like credentials")
	flags.StringArrayVar(&options.paths, "path", nil,
		"also capture this `path` from the checkout or another mount, such as node_modules")
	addDetails(flags, "path", "A relative path starts at /workspace.")
	flags.StringVar(&options.description, "description", "", "`text` that describes the template")
	return command
}

func runTemplateCapture(ctx context.Context, p process, o templateCaptureOptions) error {
	return o.session.openInterruptible(ctx, p, session.Reading, func(ctx context.Context, t target) error {
		request := capture.Options{
			Template: template.Template{
				Name:        o.name,
				Description: cmp.Or(o.description, "Captured from a sandbox"),
				E2BTemplate: template.DefaultE2B,
			},
			Include: o.include,
			Paths:   o.paths,
			Limits:  t.settings.Sandbox.Limits,
		}
		captured, err := capture.Capture(ctx, t.Handle, templateStore(t.Manager().State), request)
		if err != nil {
			return err
		}
		return printTemplateAdded(p.output(o.session.output), captured, "captured")
	})
}
