package cmd

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/config"
	"parallel-cc/internal/sandbox"
)

type pruneOptions struct {
	output             outputFlags
	settings           *pflag.FlagSet
	allCaches, history bool
}

func newPruneCommand(p process) *cobra.Command {
	var options pruneOptions
	command := &cobra.Command{
		Use:   "prune",
		Short: "Remove what killed runs left behind",
		Long: `Bring home the work of killed runs, and remove what they left behind, and the
caches of checkouts that are gone. Work that cannot come home is kept and listed.
A run that is alive, stopped, or another user's is never touched, nor is a kept
sandbox that its engine still has.`,
		Example: "  parallel-cc sandbox prune\n  parallel-cc sandbox prune --caches",
		Args:    checkArgs(cobra.NoArgs),
		RunE:    func(command *cobra.Command, _ []string) error { return runPrune(command.Context(), p, options) },
	}
	flags := command.Flags()
	options.settings = flags
	addSettingFlags(command, append(schema().LocationFlags(), "provider")...)
	options.output.addFlags(command)
	flags.BoolVar(&options.allCaches, "caches", false, "also remove the caches of every checkout that is not in use")
	flags.BoolVar(&options.history, "history", false,
		"also remove the records and logs of all finished runs, and not only of old ones")
	return command
}

func runPrune(ctx context.Context, p process, o pruneOptions) error {
	l, err := newLoader(p, o.output, scope{flags: o.settings, ignoreUntrusted: true})
	if err != nil {
		return err
	}
	var document pruneDocument
	err = l.withProviders(func(_ *config.Loaded, manager sandbox.Manager) error {
		return p.signals.Interrupt(ctx, func(ctx context.Context) (err error) {
			document, err = prune(ctx, manager, o)
			return err
		})
	})
	if err != nil {
		return err
	}
	return printPruned(p.output(o.output), document)
}

// prune removes the caches even if the runs could not be pruned.
func prune(ctx context.Context, manager sandbox.Manager, o pruneOptions) (pruneDocument, error) {
	leftovers, runsErr := manager.Prune(ctx)
	expired := 0
	if o.history && runsErr == nil {
		expired, runsErr = manager.State.History().Expire(0)
	}
	caches, cachesErr := manager.PruneCaches(ctx, o.allCaches)
	return newPruneDocument(leftovers, caches, expired), errors.Join(runsErr, cachesErr)
}
