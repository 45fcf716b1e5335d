package cmd

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"parallel-cc/internal/background"
	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/sandbox/pool"
)

func newKeepSpare(a *app) *cobra.Command {
	return hidden(&cobra.Command{
		Use: pool.WorkerCommand, Short: "Keep a spare sandbox ready; --warm starts this", Args: arguments(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error {
			var order sandbox.WarmOrder
			if err := json.NewDecoder(a.streams.In).Decode(&order); err != nil {
				return usageError(command, err)
			}
			background.Abandon(a.streams)
			s, err := a.locate(command, order.Shape.Checkout)
			if err != nil {
				return err
			}
			s.sources.IgnoreUntrusted = true
			return a.withRegistry(s, func(_ *config.Loaded, registry provider.Registry, _ provider.Provider) error {
				chosen, err := registry.Choose(order.Provider)
				if err != nil {
					return err
				}
				source := a.signals.Listen()
				defer source.Close()
				return a.manager(s, chosen).RunPoolWorker(command.Context(), order, source)
			})
		},
	})
}
