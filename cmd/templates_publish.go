package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/template"
)

func newTemplatePublishCommand(p process) *cobra.Command {
	var options templateOptions
	command := &cobra.Command{
		Use:   "publish NAME",
		Short: "Push a captured template to a container registry",
		Long: `Push a captured template to the container registry that the setting
templates.registry names. This uses your docker login, or
SANDBOX_TEMPLATE_REGISTRY_AUTH if it is set.`,
		Example: "  parallel-cc config set templates.registry ghcr.io/team\n  parallel-cc templates publish web",
		Args:    checkArgs(cobra.ExactArgs(1)),
		RunE:    options.runWithName(func(ctx context.Context) error { return runTemplatePublish(ctx, p, options) }),
	}
	addSettingFlags(command, "provider")
	options.addFlags(p, command)
	return command
}

func runTemplatePublish(ctx context.Context, p process, o templateOptions) error {
	l, err := o.newLoader(p)
	if err != nil {
		return err
	}
	return withImageStore(ctx, l, func(ctx context.Context, settings *config.Loaded, images provider.ImageStore) error {
		t, err := templateStore(l.state).Get(o.name)
		if err != nil {
			return err
		}
		remote, err := templateRegistry(settings, p.env).Remote(t.Name)
		if err != nil {
			return err
		}
		if err := template.Publish(ctx, images, t, remote); err != nil {
			return err
		}
		if private := t.Private(); len(private) > 0 {
			p.log.Infof("these environment variables look like secrets, and were not published: %s",
				strings.Join(private, ", "))
		}
		message := fmt.Sprintf("Template %q published as %s", t.Name, remote.Image)
		document := templateDocument{Success: true, Message: message, Image: remote.Image}
		return printSuccess(p.output(o.output), document, message)
	})
}
