package docker

import (
	"context"

	"parallel-cc/internal/provider"
)

// Prime implements provider.Primer.
func (p *Provider) Prime(ctx context.Context) {
	outcome := make(chan error, 1)
	p.primed.Store(&outcome)
	go func() {
		e, err := p.connect(ctx)
		if err == nil {
			_, err = e.traits(ctx)
		}
		outcome <- err
	}()
}

func (p *Provider) awaitPrime() error {
	if outcome := p.primed.Swap(nil); outcome != nil {
		return <-*outcome
	}
	return nil
}

// IsCurrent implements provider.Warmer.
func (p *Provider) IsCurrent(ctx context.Context, spec provider.Spec, applied provider.Applied) bool {
	e, err := p.connect(ctx)
	if err != nil {
		return false
	}
	image, present, _ := e.findImage(ctx, spec.Image)
	return present && image.id == applied.Image
}
