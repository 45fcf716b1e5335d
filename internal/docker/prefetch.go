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

// Prefetch connects, and then asks for the engine's info and for the image concurrently.
// Its goroutines end when those requests do.
func (p *prefetcher) Prefetch(ctx context.Context, image string) {
	result := make(chan error, 1)
	p.pending.Store(&result)
	go func() { result <- p.fetch(ctx, image) }()
}

func (p *prefetcher) fetch(ctx context.Context, image string) error {
	e, err := p.connector.connect(ctx)
	if err != nil {
		return err
	}
	e.images.prefetch(ctx, image)
	_, err = e.info(ctx)
	return err
}

// wait waits for the latest Prefetch, if there is one, and returns its error. Only the first caller gets that error.
func (p *prefetcher) wait() error {
	result := p.pending.Swap(nil)
	if result == nil {
		return nil
	}
	return <-*result
}
