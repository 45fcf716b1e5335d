package sandbox

import (
	"context"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// stop sends SIGTERM to every process of a sandbox, and gives them client.Grace to obey. The sandbox's files stay.
func (m Manager) stop(ctx context.Context, id provider.ID) error {
	hibernator := m.Provider.Features().Hibernator
	if hibernator == nil {
		m.askGuestToStop(ctx, id, func(ctx context.Context, guest *client.Client) {
			select {
			case <-guest.Ended():
			case <-ctx.Done():
			}
		})
		return context.Cause(ctx)
	}
	var grace time.Duration
	if m.askGuestToStop(ctx, id, func(context.Context, *client.Client) {}) {
		grace = client.Grace
	}
	return hibernator.Hibernate(ctx, id, provider.Stop, grace)
}

// askGuestToStop reports whether the guest could be reached. It calls wait if the guest accepted the request; the
// sandbox may also end before its guest answers.
func (m Manager) askGuestToStop(
	ctx context.Context, id provider.ID, wait func(context.Context, *client.Client),
) (reached bool) {
	ctx, cancel := context.WithTimeout(ctx, client.Grace)
	defer cancel()
	guest, err := client.Connect(ctx, m.Provider, id)
	if err != nil {
		return false
	}
	defer guest.Close()
	if guest.Lease(ctx, tunnel.Lease{Timeout: time.Nanosecond, Grace: client.Grace}) == nil {
		wait(ctx, guest)
	}
	return true
}

// stopAtOnce stops a sandbox that has lost a protective mount, and gives its processes no time to use what is exposed.
func (m Manager) stopAtOnce(ctx context.Context, id provider.ID) error {
	hibernator := m.Provider.Features().Hibernator
	if hibernator == nil {
		return nil // No provider without hibernation mounts a host path.
	}
	return hibernator.Hibernate(ctx, id, provider.Stop, 0)
}
