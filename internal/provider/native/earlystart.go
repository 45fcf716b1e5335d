//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"sync"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/rootfs"
)

// An engine takes 10 to 25 ms to say which image a name means, and the answer is nearly always the same as last time.
// So while that question is open, Create starts the sandbox with the last image, and then checks the answer. Until
// Create returns, only the guest runs there, so a sandbox with an outdated image can be thrown away.

// openLastImage returns the image that the spec's name last meant. It returns nil if there is none, or if there is no
// answer of the engine's to wait for.
func (p *Provider) openLastImage(ctx context.Context, spec provider.Spec) *openImage {
	if spec.Image == "" || spec.Pull == provider.PullAlways || spec.ReuseVolume {
		return nil
	}
	if engine := p.engineImages(); engine == nil || !engine.isAsking(spec.Image) {
		return nil
	}
	store := rootfs.Store{Dir: p.options.ImageDir, Env: p.options.Env, Log: p.options.Log}
	image, release, err := store.Open(ctx, spec.Image, provider.PullNever)
	if err != nil {
		return nil
	}
	return &openImage{Image: image, release: sync.OnceFunc(release)}
}

// createWithImage creates the sandbox with the image that the spec's name now means, or with none.
func (p *Provider) createWithImage(ctx context.Context, c creation) (provider.Applied, error) {
	var early provider.Applied
	last := p.openLastImage(ctx, c.spec)
	if last != nil {
		early = p.startEarly(ctx, c, last)
	}
	image, err := p.openImageFor(ctx, c.spec, c.dir)
	if err != nil {
		return provider.Applied{}, err
	}
	if last == nil {
		return p.createStopped(ctx, c, image)
	}
	if early.Image == image.ID {
		image.close()
		return early, nil
	}
	if err := p.Destroy(ctx, c.spec.ID); err != nil {
		image.close()
		return provider.Applied{}, err
	}
	return p.createStopped(ctx, c, image)
}

// startEarly creates and starts a sandbox. After an error it returns the zero value, because the error may be the fault
// of an outdated image. Any other error comes again when the sandbox is created the usual way.
func (p *Provider) startEarly(ctx context.Context, c creation, image *openImage) provider.Applied {
	applied, err := p.createStopped(ctx, c, image)
	if err != nil {
		return provider.Applied{}
	}
	bwrap := p.processOf(c.spec.ID)
	conn, err := p.start(ctx, c.spec.ID, bwrap)
	if err != nil {
		return provider.Applied{}
	}
	bwrap.unclaimed.Store(&conn)
	return applied
}
