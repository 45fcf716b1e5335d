package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/doctor"
	"parallel-cc/internal/sandbox"
)

type providersOptions struct{ output outputFlags }

func newProvidersCommand(p process) *cobra.Command {
	var options providersOptions
	command := &cobra.Command{
		Use:   "providers",
		Short: "List the sandbox providers and show the default",
		Long: `List the providers, which are the backends that create sandboxes. Show which are
available on this host, what each supports, and which is the default.`,
		Example: "  parallel-cc providers\n  parallel-cc providers --json",
		Args:    checkArgs(cobra.NoArgs),
		RunE:    func(command *cobra.Command, _ []string) error { return runProviders(command.Context(), p, options) },
	}
	options.output.addJSONFlag(command)
	return command
}

func runProviders(ctx context.Context, p process, o providersOptions) error {
	l, err := newLoader(p, o.output, scope{ignoreUntrusted: true})
	if err != nil {
		return err
	}
	var document providersDocument
	err = l.withProviders(func(settings *config.Loaded, manager sandbox.Manager) error {
		return p.signals.Interrupt(ctx, func(ctx context.Context) error {
			reports := doctor.ProbeAll(ctx, manager.Providers, manager.Provider, settings)
			document = newProvidersDocument(settings, manager, reports)
			return nil
		})
	})
	if err != nil {
		return err
	}
	return printProviders(p.output(o.output), document)
}
