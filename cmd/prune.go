package cmd

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
)

type pruneDocument struct {
	Success bool           `json:"success"`
	Removed []run.Leftover `json:"removed"`
	// Caches holds the checkouts whose caches were removed.
	Caches []string `json:"caches"`
}

func newPrune(a *app) *cobra.Command {
	var allCaches bool
	command := &cobra.Command{
		Use:   "prune",
		Short: "Remove what killed runs left behind",
		Long: `Remove what killed runs left behind, and the caches of checkouts that are gone.
A run that is alive, stopped, or another user's is never touched.`,
		Example: "  parallel-cc sandbox prune\n  parallel-cc sandbox prune --caches",
		Args:    arguments(cobra.NoArgs),
		RunE:    func(command *cobra.Command, _ []string) error { return a.prune(command, allCaches) },
	}
	a.addSettingFlags(command, "provider")
	a.addOutputFlags(command)
	command.Flags().BoolVar(&allCaches, "caches", false, "also remove the caches of every checkout that is not in use")
	return command
}

func (a *app) prune(command *cobra.Command, allCaches bool) error {
	s, err := a.locate(command, "")
	if err != nil {
		return err
	}
	document := pruneDocument{Success: true, Removed: []run.Leftover{}, Caches: []string{}}
	err = a.withProvider(s, func(_ *config.Loaded, chosen provider.Provider) error {
		return run.Interruptible(command.Context(), func(ctx context.Context) error {
			removed, sweepErr := run.Sweep(ctx, chosen, s.store)
			caches, cacheErr := run.PruneCaches(s.store, allCaches)
			document.Removed, document.Caches = append(document.Removed, removed...), append(document.Caches, caches...)
			return errors.Join(sweepErr, cacheErr)
		})
	})
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a.streams.Out, document, true)
	}
	var rows [][]string
	for _, left := range document.Removed {
		rows = append(rows, []string{"removed the run " + string(left.ID)})
	}
	for _, checkout := range document.Caches {
		rows = append(rows, []string{"removed the cache of " + checkout})
	}
	if len(rows) == 0 {
		a.log.Infof("nothing to remove")
	}
	return printTable(a.streams.Out, rows)
}
