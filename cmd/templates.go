package cmd

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/template"
)

func newTemplatesGroup(p process) *cobra.Command {
	group := newGroup("templates", "Manage reusable sandbox setups",
		newTemplateListCommand(p),
		newTemplateShowCommand(p),
		newTemplateCreateCommand(p, runTemplateCreate),
		newTemplateDeleteCommand(p),
		newTemplateExportCommand(p),
		newTemplateImportCommand(p),
		newTemplateCaptureCommand(p),
		newTemplatePublishCommand(p),
		newTemplateFetchCommand(p),
	)
	group.Long = `Manage templates, which prepare a sandbox for a project.

A template has setup commands that run in each new sandbox, or an image that was
captured from a prepared sandbox. Use one with sandbox-run --use-template NAME.

A template's name has 3 to 50 letters, digits, underscores, dots and hyphens,
and cannot be base, default or custom.`
	return group
}

// templateOptions are the options that the commands below `templates` have in common.
type templateOptions struct {
	// name is empty for a command that takes no template's name.
	name   string
	output outputFlags
	// settings holds --provider, if the command has that flag. Flags such as --image and --env describe the template.
	settings *pflag.FlagSet
}

// addFlags must be called after the command's --provider has been defined.
func (o *templateOptions) addFlags(p process, command *cobra.Command) {
	o.settings = config.Only(command.Flags(), "provider")
	o.output.addFlags(command)
	command.ValidArgsFunction = completeWith(templateNames(p))
}

// runWithName returns the RunE of a command whose only argument is a name. It sets the name, and then calls runF.
func (o *templateOptions) runWithName(runF func(context.Context) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		o.name = args[0]
		return runF(command.Context())
	}
}

func (o templateOptions) newLoader(p process) (loader, error) {
	return newLoader(p, o.output, scope{flags: o.settings, ignoreUntrusted: true})
}

func templateStore(state session.StateDir) template.Store {
	return template.Store{Dir: state.TemplateDir()}
}

// templateNames returns the choices for the completion of a template's name. It ignores errors, which a completion
// cannot show.
func templateNames(p process) func() []string {
	return func() []string {
		state, err := session.Locate(p.env)
		if err != nil {
			return nil
		}
		templates, _, _ := templateStore(state).List()
		var names []string
		for _, t := range templates {
			names = append(names, t.Name)
		}
		return names
	}
}

// imageWork is work on the images of captured templates.
type imageWork func(ctx context.Context, settings *config.Loaded, images provider.ImageStore) error

// withImageStore calls work with the chosen provider's images. A signal cancels the work.
func withImageStore(ctx context.Context, l loader, work imageWork) error {
	return l.withProviders(func(settings *config.Loaded, manager sandbox.Manager) error {
		images := manager.Provider.Features().Images
		if images == nil {
			other := manager.Providers.NameOfFirst(func(f provider.Features) bool { return f.Images != nil })
			return hint.New("template images are not supported by the "+manager.Provider.Name()+" provider",
				"use --provider "+other)
		}
		return l.process.signals.Interrupt(ctx, func(ctx context.Context) error { return work(ctx, settings, images) })
	})
}

// templateRegistry returns the registry that templates are published to and fetched from.
func templateRegistry(settings *config.Loaded, env hostenv.Env) template.Registry {
	return template.Registry{
		Host:       settings.Templates.Registry,
		Repository: settings.Templates.Repository,
		Login:      env.Get(template.LoginVariable),
	}
}
