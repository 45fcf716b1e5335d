package doctor

import (
	"context"
	"fmt"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
)

// checkLeftovers warns of what killed runs have left behind, or else of runs with pending changes.
func checkLeftovers(ctx context.Context, p provider.Provider, state session.StateDir) provider.Check {
	const name = "leftovers"
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	leftovers, err := sandbox.Manager{Provider: p, State: state}.Leftovers(ctx)
	if err != nil && ctx.Err() != nil {
		return unfinished(name, probeTimeout)
	}
	if err != nil {
		return warning(name, "unknown: "+err.Error(), hint.Of(err))
	}
	if len(leftovers) == 0 {
		return passed(name, "none")
	}
	prunable := 0
	for _, leftover := range leftovers {
		if leftover.Checkout == "" { // Only a run with pending changes names its checkout.
			prunable++
		}
	}
	if prunable > 0 {
		return warning(name, fmt.Sprintf("killed runs that need cleanup: %d", prunable),
			"run `parallel-cc sandbox prune`")
	}
	remedy := fmt.Sprintf("review the changes with `parallel-cc sandbox diff %[1]s`, "+
		"then run `parallel-cc sandbox apply %[1]s` or `parallel-cc sandbox discard %[1]s`", leftovers[0].ID.Short())
	return warning(name, fmt.Sprintf("runs with pending changes: %d", len(leftovers)), remedy)
}
