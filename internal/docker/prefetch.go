package docker

import (
	"context"
	"sync/atomic"
)

// prefetcher implements provider.Prefetcher.
type prefetcher struct {
	connector *connector
	// pending delivers the result of the latest Prefetch. It is nil once wait has taken it.
	pending atomic.Pointer[chan error]
}

// Prefetch connects, and begins to ask for the engine's info. Its goroutines end when those requests do. It leaves the
// image alone, because Create usually has assumptions about it.
func (p *prefetcher) Prefetch(ctx context.Context, _ string) {
	result := make(chan error, 1)
	p.pending.Store(&result)
	go func() { result <- p.fetch(ctx) }()
}

func (p *prefetcher) fetch(ctx context.Context) error {
	e, err := p.connector.connect(ctx)
	if err != nil {
		return err
	}
	e.prefetchInfo(ctx)
	return nil
}

// wait waits until the latest Prefetch, if there is one, has connected. Only the first caller gets its error.
func (p *prefetcher) wait() error {
	result := p.pending.Swap(nil)
	if result == nil {
		return nil
	}
	return <-*result
}
