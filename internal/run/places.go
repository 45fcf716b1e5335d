package run

import (
	"context"
	"slices"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// at returns the runner with the back end that a session is on, as far as we have that.
func (r Runner) at(ctx context.Context, record session.Record) Runner {
	if i := slices.IndexFunc(r.Providers, func(p provider.Provider) bool { return p.Name() == record.Provider }); i >= 0 {
		r.Provider = r.Providers[i]
	}
	if traveller := r.Provider.Features().ContextSwitcher; traveller != nil && r.Provider.Name() == record.Provider && !record.Finished {
		r.Provider = traveller.At(ctx, record.Engine)
	}
	return r
}

// places returns a runner for each back end that some unfinished session is on.
func (r Runner) places(ctx context.Context, records []session.Record) (places []Runner) {
	for _, record := range records {
		if there := r.at(ctx, record); !record.Finished && !slices.ContainsFunc(places, there.sharesBackEnd) {
			places = append(places, there)
		}
	}
	return places
}

func (r Runner) sharesBackEnd(other Runner) bool { return r.Provider == other.Provider }

// has reports whether a session is on the runner's own back end.
func (r Runner) has(ctx context.Context, record session.Record) bool {
	return record.Provider == "" || (record.Provider == r.Provider.Name() && r.sharesBackEnd(r.at(ctx, record)))
}

func locationOf(ctx context.Context, p provider.Provider) string {
	if locator := p.Features().Locator; locator != nil {
		return locator.Location(ctx)
	}
	return ""
}
