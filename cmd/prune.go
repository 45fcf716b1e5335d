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
		Short: "Recover changes from killed runs, and clean up",
		Long: `Apply the changes of runs that were killed, and remove their sandboxes and
temporary files. Also delete the caches of repositories that no longer exist,
and the images that the native provider has unpacked and no sandbox uses.

Changes that cannot be applied stay pending, and are listed. Runs that are
active or suspended, other users' runs, and kept sandboxes that still exist are
not affected.`,
		Example: "  parallel-cc sandbox prune\n  parallel-cc sandbox prune --caches",
		Args:    checkArgs(cobra.NoArgs),
		RunE:    func(command *cobra.Command, _ []string) error { return runPrune(command.Context(), p, options) },
	}
	flags := command.Flags()
	options.settings = flags
	addSettingFlags(command, append(schema().LocationFlags(), "provider")...)
	options.output.addFlags(command)
	flags.BoolVar(&options.allCaches, "caches", false, "also delete all build and package caches that are not in use")
	flags.BoolVar(&options.history, "history", false, "also delete the records and logs of all finished runs")
	addDetails(flags, "history", "Without this flag, they are deleted after 30 days.")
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
	if err == nil {
		return printPruned(p.output(o.output), document)
	}
	// The images are gone even if, for example, a stopped engine could not be asked about its containers.
	for _, image := range document.Images {
		p.log.Infof("%s", describePrunedImage(image))
	}
	return err
}

// prune removes the caches and the images even if the runs could not be pruned.
func prune(ctx context.Context, manager sandbox.Manager, o pruneOptions) (pruneDocument, error) {
	leftovers, runsErr := manager.Prune(ctx)
	expired := 0
	if o.history && runsErr == nil {
		expired, runsErr = manager.State.History().Expire(0)
	}
	caches, cachesErr := manager.PruneCaches(ctx, o.allCaches)
	images, imagesErr := manager.PruneImages(ctx)
	document := newPruneDocument(leftovers, caches, expired)
	document.Images = images
	return document, errors.Join(runsErr, cachesErr, imagesErr)
}
