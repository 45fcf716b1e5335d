package cmd

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
)

type templateFetchOptions struct {
	templateOptions
	// localName is empty if the template keeps the name that it has in the registry.
	localName string
}

func newTemplateFetchCommand(p process) *cobra.Command {
	var options templateFetchOptions
	command := &cobra.Command{
		Use:   "fetch NAME",
		Short: "Pull a template from a container registry",
		Long: `Pull a published template from the container registry that the setting
templates.registry names.`,
		Example: "  parallel-cc templates fetch web\n  parallel-cc templates fetch web --as web-new",
		Args:    checkArgs(cobra.ExactArgs(1)),
		RunE:    options.runWithName(func(ctx context.Context) error { return runTemplateFetch(ctx, p, options) }),
	}
	addSettingFlags(command, "provider")
	options.addFlags(p, command)
	command.Flags().StringVar(&options.localName, "as", "", "save the template under this `name`")
	return command
}

func runTemplateFetch(ctx context.Context, p process, o templateFetchOptions) error {
	l, err := o.newLoader(p)
	if err != nil {
		return err
	}
	return withImageStore(ctx, l, func(ctx context.Context, settings *config.Loaded, images provider.ImageStore) error {
		remote, err := templateRegistry(settings, p.env).Remote(o.name)
		if err != nil {
			return err
		}
		t, err := templateStore(l.state).Fetch(ctx, images, remote, cmp.Or(o.localName, o.name))
		if err != nil {
			return err
		}
		return printTemplateAdded(p.output(o.output), t, "fetched")
	})
}
