package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
)

type pruneDocument struct {
	Success bool               `json:"success"`
	Removed []sandbox.Leftover `json:"removed"`
	// Waiting holds the runs that stay, because their work has not come home.
	Waiting []sandbox.Leftover `json:"waiting"`
	// Caches holds the checkouts whose caches were removed.
	Caches []string `json:"caches"`
	// Forgotten counts the finished runs whose records and logs --history removed.
	Forgotten int `json:"forgotten,omitempty"`
}

func newPrune(a *app) *cobra.Command {
	var allCaches, history bool
	command := &cobra.Command{
		Use:   "prune",
		Short: "Remove what killed runs left behind",
		Long: `Bring home the work of killed runs, and remove what they left behind, and the
caches of checkouts that are gone. Work that cannot come home is kept and listed.
A run that is alive, stopped, or another user's is never touched, nor is a kept
sandbox that its engine still has.`,
		Example: "  parallel-cc sandbox prune\n  parallel-cc sandbox prune --caches",
		Args:    arguments(cobra.NoArgs),
		RunE:    func(command *cobra.Command, _ []string) error { return a.prune(command, allCaches, history) },
	}
	a.addSettingFlags(command, "provider", "context", "namespace")
	a.addOutputFlags(command)
	command.Flags().BoolVar(&allCaches, "caches", false, "also remove the caches of every checkout that is not in use")
	command.Flags().BoolVar(&history, "history", false, "also remove the records and logs of all finished runs, and not only of old ones")
	return command
}

func (a *app) prune(command *cobra.Command, allCaches, history bool) error {
	s, err := a.locate(command, "")
	if err != nil {
		return err
	}
	s.sources.IgnoreUntrusted = true
	document := pruneDocument{Success: true, Removed: []sandbox.Leftover{}, Waiting: []sandbox.Leftover{}, Caches: []string{}}
	err = a.withProvider(s, func(_ *config.Loaded, chosen provider.Provider) error {
		return a.signals.Interrupt(command.Context(), func(ctx context.Context) error {
			manager := a.manager(s, chosen)
			found, sweepErr := manager.Prune(ctx)
			for _, left := range found {
				if left.Checkout != "" {
					document.Waiting = append(document.Waiting, left)
				} else {
					document.Removed = append(document.Removed, left)
				}
			}
			if history && sweepErr == nil {
				document.Forgotten, sweepErr = s.store.History().Expire(0)
			}
			caches, cacheErr := manager.PruneCaches(ctx, allCaches)
			document.Caches = append(document.Caches, caches...)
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
	for _, left := range document.Waiting {
		rows = append(rows, []string{fmt.Sprintf("kept the run %s, whose work for %s waits for `parallel-cc sandbox apply` or `discard`", left.ID.Short(), left.Checkout)})
	}
	for _, checkout := range document.Caches {
		rows = append(rows, []string{"removed the cache of " + checkout})
	}
	if document.Forgotten > 0 {
		rows = append(rows, []string{fmt.Sprint("removed the records and logs of finished runs: ", document.Forgotten)})
	}
	if len(rows) == 0 {
		a.log.Infof("nothing to remove")
	}
	return printTable(a.streams.Out, rows)
}
