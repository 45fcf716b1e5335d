//go:build !linux || !(amd64 || arm64)

package native

import (
	"context"
	"io"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Provider implements provider.Provider on systems without bubblewrap, by reporting that it is unavailable.
type Provider struct{}

// New returns the provider.
func New(Options) *Provider { return &Provider{} }

func unavailable() error {
	return hint.New("the native provider needs Linux or WSL 2, on amd64 or arm64",
		"install Docker Desktop, Colima or Podman, and use --provider docker")
}

// Probe implements provider.Provider.
func (*Provider) Probe(context.Context, provider.Spec) provider.Report {
	return provider.Report{Checks: []provider.Check{provider.Failed("system", unavailable())}}
}

// Create implements provider.Provider.
func (*Provider) Create(context.Context, provider.Spec) (provider.Instance, error) {
	return provider.Instance{}, unavailable()
}

// Dial implements provider.Provider.
func (*Provider) Dial(context.Context, provider.ID) (io.ReadWriteCloser, error) {
	return nil, unavailable()
}

// Inspect implements provider.Provider.
func (*Provider) Inspect(context.Context, provider.ID) (provider.Instance, error) {
	return provider.Instance{}, provider.ErrNotFound
}

// List implements provider.Provider.
func (*Provider) List(context.Context, string) ([]provider.Instance, error) { return nil, nil }

// Destroy implements provider.Provider.
func (*Provider) Destroy(context.Context, provider.ID) error { return nil }

// Features implements provider.Provider.
func (*Provider) Features() provider.Features { return provider.Features{} }

// Close implements provider.Provider.
func (*Provider) Close() error { return nil }
