package doctor

import (
	"context"
	"sync"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
)

// probeTimeout is how long a provider may take to answer a question that starts no sandbox.
const probeTimeout = 5 * time.Second

// ProbeAll probes all providers concurrently, for a few seconds at most, and returns their reports in the registry's
// order. Only the chosen provider, which may be nil, uses the user's credentials.
func ProbeAll(
	ctx context.Context, registry provider.Registry, chosen provider.Provider, settings *config.Loaded,
) []provider.Report {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	reports := make([]provider.Report, len(registry))
	var probes sync.WaitGroup
	for i, p := range registry {
		spec := settings.For(p.Name()).Spec()
		spec.SkipAuth = p != chosen
		probes.Go(func() { reports[i] = p.Probe(ctx, spec) })
	}
	probes.Wait()
	return reports
}
