package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox/capture"
	"parallel-cc/internal/template"
)

func (a *app) withArchivist(command *cobra.Command, s place, use func(context.Context, *config.Loaded, provider.ImageStore) error) error {
	return a.withProvider(s, func(loaded *config.Loaded, chosen provider.Provider) error {
		archivist := chosen.Features().Images
		if archivist == nil {
			return hint.New("the provider "+chosen.Name()+" has no images of templates", "use --provider "+a.providers.NameOfFirst(func(f provider.Features) bool { return f.Images != nil }))
		}
		return a.signals.Interrupt(command.Context(), func(ctx context.Context) error { return use(ctx, loaded, archivist) })
	})
}

func remoteOf(loaded *config.Loaded, name string) (provider.Remote, error) {
	return template.Registry{Host: loaded.Templates.Registry, Repository: loaded.Templates.Repository, Login: os.Getenv(template.LoginVariable)}.Remote(name)
}

func newTemplateCapture(a *app) *cobra.Command {
	var chosen capture.Options
	var description string
	command := &cobra.Command{
		Use: "capture ID NAME", Short: "Make a template of a prepared sandbox, so that later runs skip the set-up",
		Long: `Make a template with an image of a kept sandbox: what was installed in it, its
HOME, and the paths that you name. The variables that you passed stay out, and
so do files that look like credentials, or that hold a passed secret.`,
		Example: `  parallel-cc sandbox-run --keep --name prep --allow-host @npm -- npm ci
  parallel-cc templates capture prep web --path node_modules
  parallel-cc sandbox-run --use-template web -- npm test`,
	}
	a.addSessionFlags(command)
	command.Flags().StringArrayVar(&chosen.Include, "include", nil, "take what is at or below this `path`, even if it looks like a credential")
	command.Flags().StringArrayVar(&chosen.Paths, "path", nil, "also take this `path` on a mount, such as node_modules in /workspace")
	command.Flags().StringVar(&description, "description", "", "`text` that says what it is for")
	command.RunE = func(command *cobra.Command, args []string) error {
		id, names, err := takeID(command, args)
		if err != nil || len(names) != 1 {
			return usageError(command, fmt.Errorf("a sandbox's ID and a name for the template are needed, and there are %d arguments", len(args)))
		}
		return a.withSession(command, id, func(t target) error {
			return a.signals.Interrupt(command.Context(), func(ctx context.Context) error {
				wanted := template.Template{Name: names[0], Description: cmp.Or(description, "Captured from a sandbox"), E2BTemplate: template.DefaultE2B}
				chosen.Template = wanted
				chosen.Limits = t.config.Sandbox.Limits
				captured, err := capture.Capture(ctx, t.Handle, templatesOf(t.place), chosen)
				if err != nil {
					return err
				}
				return a.added(captured, "captured")
			})
		})
	}
	return command
}

func newTemplatePublish(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "publish NAME", Short: "Push a captured template to your registry",
		Long:    "Push a captured template to the registry of templates.registry, with your docker login.",
		Example: "  parallel-cc config set templates.registry ghcr.io/team\n  parallel-cc templates publish web",
	}
	a.addSettingFlags(command, "provider")
	return a.templateCommand(command, 1, func(command *cobra.Command, s place, args []string) error {
		return a.withArchivist(command, s, func(ctx context.Context, loaded *config.Loaded, archivist provider.ImageStore) error {
			t, err := templatesOf(s).Get(args[0])
			if err != nil {
				return err
			}
			remote, err := remoteOf(loaded, t.Name)
			if err == nil {
				err = template.Publish(ctx, archivist, t, remote)
			}
			if err != nil {
				return err
			}
			if private := t.Private(); len(private) > 0 {
				a.log.Infof("not published, as secrets: %s", strings.Join(private, ", "))
			}
			message := fmt.Sprintf("Template %q published as %s", t.Name, remote.Image)
			return conclude(a, templateDocument{Success: true, Message: message, Image: remote.Image}, "%s", message)
		})
	})
}

func newTemplateFetch(a *app) *cobra.Command {
	var as string
	command := &cobra.Command{
		Use: "fetch NAME", Short: "Pull a template from your registry",
		Example: "  parallel-cc templates fetch web\n  parallel-cc templates fetch web --as web-new",
	}
	a.addSettingFlags(command, "provider")
	command.Flags().StringVar(&as, "as", "", "`name` that it gets here")
	return a.templateCommand(command, 1, func(command *cobra.Command, s place, args []string) error {
		return a.withArchivist(command, s, func(ctx context.Context, loaded *config.Loaded, archivist provider.ImageStore) error {
			remote, err := remoteOf(loaded, args[0])
			if err != nil {
				return err
			}
			t, err := templatesOf(s).Fetch(ctx, archivist, remote, cmp.Or(as, args[0]))
			if err != nil {
				return err
			}
			return a.added(t, "fetched")
		})
	})
}
