package doctor

import (
	"context"
	"sync"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
)

const (
	// probeTimeout is how long the chosen provider may take to answer a question that starts no sandbox. It is long,
	// because a provider that is merely slow can still run sandboxes.
	probeTimeout = 30 * time.Second
	// unchosenProbeTimeout is short, so that a provider that the user does not use cannot delay the result.
	unchosenProbeTimeout = 5 * time.Second
)

// ProbeAll probes all providers concurrently, each for a limited time, and returns their reports in the registry's
// order. Only the chosen provider, which may be nil, uses the user's credentials.
func ProbeAll(
	ctx context.Context, registry provider.Registry, chosen provider.Provider, settings *config.Loaded,
) []provider.Report {
	reports := make([]provider.Report, len(registry))
	var probes sync.WaitGroup
	for i, p := range registry {
		spec := settings.For(p.Name()).Spec()
		spec.SkipAuth = p != chosen
		timeout := probeTimeout
		if p != chosen {
			timeout = unchosenProbeTimeout
		}
		probes.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			reports[i] = p.Probe(ctx, spec)
		})
	}
	probes.Wait()
	return reports
}
