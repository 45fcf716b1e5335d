//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"sync"
	"sync/atomic"

	"parallel-cc/internal/provider"
)

// Prefetch implements provider.Prefetcher.
func (p *Provider) Prefetch(ctx context.Context, image string) {
	if image == "" {
		p.privateEtc.Store(new(inBackground(findPrivateEtc)))
		return
	}
	if engine := p.engineImages(); engine != nil {
		engine.prefetch(ctx, image)
	}
}

// inBackground starts work in a goroutine that ends with it, and returns a function that waits for the result.
func inBackground[T any](work func() T) func() T {
	result := sync.OnceValue(work)
	go result()
	return result
}

// takePrivateEtc is findPrivateEtc, except that its first call may use the result of Prefetch.
func (p *Provider) takePrivateEtc() []string {
	if prefetched := p.privateEtc.Swap(nil); prefetched != nil {
		return (*prefetched)()
	}
	return findPrivateEtc()
}

// engineImages is an engine's images, with a question about one of them that may have been asked ahead of time.
type engineImages struct {
	provider.ImageSource
	pending atomic.Pointer[imageQuery]
}

type imageQuery struct {
	name   string
	answer func() imageAnswer
}

type imageAnswer struct {
	id    string
	found bool
	err   error
}

// newEngineImages returns nil if the program knows no kind of engine.
func newEngineImages(open func() provider.ImageSource) *engineImages {
	if open == nil {
		return nil
	}
	source := open()
	if source == nil {
		return nil
	}
	return &engineImages{ImageSource: source}
}

func (e *engineImages) prefetch(ctx context.Context, name string) {
	e.pending.Store(&imageQuery{name: name, answer: inBackground(func() imageAnswer {
		id, found, err := e.ImageSource.ImageID(ctx, name)
		return imageAnswer{id: id, found: found, err: err}
	})})
}

// isAsking reports whether the next ImageID for name will use a prefetched answer.
func (e *engineImages) isAsking(name string) bool {
	query := e.pending.Load()
	return query != nil && query.name == name
}

// ImageID uses a prefetched answer only once, because a name can come to mean another image.
func (e *engineImages) ImageID(ctx context.Context, name string) (id string, found bool, err error) {
	query := e.pending.Swap(nil)
	if query == nil || query.name != name {
		return e.ImageSource.ImageID(ctx, name)
	}
	answer := query.answer()
	return answer.id, answer.found, answer.err
}
