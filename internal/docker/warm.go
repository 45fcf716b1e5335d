package docker

import (
	"context"

	"parallel-cc/internal/provider"
)

// IsCurrent implements provider.Warmer.
func (p *Provider) IsCurrent(ctx context.Context, spec provider.Spec, applied provider.Applied) bool {
	e, err := p.connect(ctx)
	if err != nil {
		return false
	}
	image, present, _ := e.findImage(ctx, spec.Image)
	return present && image.id == applied.Image
}
