package docker

import (
	"context"

	"parallel-cc/internal/provider"
)

// Prefetch implements provider.Prefetcher.
func (p *Provider) Prefetch(ctx context.Context, image string) {
	outcome := make(chan error, 1)
	p.primed.Store(&outcome)
	go func() {
		e, err := p.connect(ctx)
		if err == nil {
			go e.glimpse(ctx, image)
			_, err = e.traits(ctx)
		}
		outcome <- err
	}()
}

type glimpsed struct {
	name string
	info imageInfo
}

// glimpse saves the first ensureImage a question, if it is in time.
func (e *engine) glimpse(ctx context.Context, name string) {
	if info, present, _ := e.findImage(ctx, name); present {
		e.glimpsed.CompareAndSwap(nil, &glimpsed{name, info})
	}
}

func (e *engine) recallImage(ctx context.Context, name string) (imageInfo, bool, error) {
	if g := e.glimpsed.Swap(&glimpsed{}); g != nil && g.name == name {
		return g.info, true, nil
	}
	return e.findImage(ctx, name)
}

func (p *Provider) awaitPrime() error {
	if outcome := p.primed.Swap(nil); outcome != nil {
		return <-*outcome
	}
	return nil
}

// IsCurrent implements provider.Pooler.
func (p *Provider) IsCurrent(ctx context.Context, spec provider.Spec, applied provider.Applied) bool {
	e, err := p.connect(ctx)
	if err != nil {
		return false
	}
	image, present, _ := e.findImage(ctx, spec.Image)
	return present && image.id == applied.Image
}

// Variables implements provider.Pooler.
func (*Provider) Variables() []string {
	return []string{
		"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS", "DOCKER_TLS_VERIFY",
		"DOCKER_API_VERSION", "DOCKER_SOCKET_PATH", "SANDBOX_DOCKER_NETWORK", "PARALLEL_CC_SANDBOX_DOCKER_NETWORK",
	}
}
