package cmd

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"parallel-cc/internal/background"
	"parallel-cc/internal/config"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/sandbox/pool"
)

// newPoolWorkerCommand returns the hidden command that holds warm sandboxes until runs claim them. The run that starts
// the worker writes the worker's order to stdin.
func newPoolWorkerCommand(p process) *cobra.Command {
	return &cobra.Command{
		Use:    pool.WorkerCommand,
		Short:  "Keep warm sandboxes ready (started by --warm)",
		Hidden: true,
		Args:   checkArgs(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error {
			var order sandbox.WarmOrder
			if err := json.NewDecoder(p.streams.In).Decode(&order); err != nil {
				return usageError(command, err)
			}
			return runPoolWorker(command.Context(), p, order)
		},
	}
}

func runPoolWorker(ctx context.Context, p process, order sandbox.WarmOrder) error {
	background.Abandon(p.streams)
	l, err := newLoader(p, outputFlags{}, scope{repo: order.Shape.Checkout, ignoreUntrusted: true})
	if err != nil {
		return err
	}
	return l.withProviders(func(_ *config.Loaded, manager sandbox.Manager) error {
		ordered, err := manager.Providers.Choose(order.Provider)
		if err != nil {
			return err
		}
		manager.Provider = ordered
		source := p.signals.Listen()
		defer source.Close()
		return manager.RunPoolWorker(ctx, order, source)
	})
}
