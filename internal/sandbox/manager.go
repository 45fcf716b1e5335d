package sandbox

import (
	"context"
	"slices"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// Log prints messages for the user.
type Log interface {
	provider.Log
	// Alertf prints a warning about the user's changes, which no log level hides.
	Alertf(format string, args ...any)
}

// Manager creates and opens the sandboxes of one state directory. It is a value, and holds no state of its own.
type Manager struct {
	// Provider creates new sandboxes.
	Provider provider.Provider
	// Providers reaches the existing sandboxes that are on other providers.
	Providers provider.Registry
	State     session.StateDir
	Log       Log
	// LockTimeout bounds each wait for a lock that another process holds. Zero means that only ctx does.
	LockTimeout time.Duration
}

// forSession returns the manager whose Provider is the one that a session's sandbox is on, if that is available.
func (m Manager) forSession(ctx context.Context, record session.Record) Manager {
	if own, ok := m.Providers.Get(record.Provider); ok {
		m.Provider = own
	}
	switcher := m.Provider.Features().ContextSwitcher
	if switcher != nil && m.Provider.Name() == record.Provider && !record.Finished {
		m.Provider = switcher.At(ctx, record.Engine)
	}
	return m
}

// forEachProvider returns one manager for each provider and location that an unfinished session is on.
func (m Manager) forEachProvider(ctx context.Context, records []session.Record) []Manager {
	var managers []Manager
	for _, record := range records {
		if record.Finished {
			continue
		}
		if own := m.forSession(ctx, record); !slices.ContainsFunc(managers, own.hasSameProvider) {
			managers = append(managers, own)
		}
	}
	return managers
}

func (m Manager) hasSameProvider(other Manager) bool { return m.Provider == other.Provider }

// reaches reports whether a session's sandbox is on this manager's Provider. A record that is too damaged to name a
// provider counts as being there.
func (m Manager) reaches(ctx context.Context, record session.Record) bool {
	if record.Provider == "" {
		return true
	}
	return record.Provider == m.Provider.Name() && m.hasSameProvider(m.forSession(ctx, record))
}

// locationOf returns the engine, cluster or service that a provider uses, or "" if the provider has only one.
func locationOf(ctx context.Context, p provider.Provider) string {
	if locator := p.Features().Locator; locator != nil {
		return locator.Location(ctx)
	}
	return ""
}

// UnsupportedError returns the error for an action that needs a feature which the provider lacks.
func UnsupportedError(p provider.Provider, action string) error {
	return hint.New("the "+p.Name()+" provider cannot "+action,
		"`parallel-cc providers` shows what each provider supports")
}
