// Package e2b is the provider for E2B's hosted sandboxes.
//
// It talks to two servers: E2B's API, which creates and deletes sandboxes, and the daemon (envd) in each
// sandbox, which runs commands and writes files. The tests use a fake of both. The provider has also been
// run against the real daemon, envd 0.6.13, but never against the hosted service.
package e2b

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// Name is the name by which users choose this provider.
const Name = "e2b"

// Options configures the provider.
type Options struct {
	Getenv func(name string) string
	// HourlyRate is what a running sandbox costs, in US dollars.
	HourlyRate float64
	// Grace is how long a sandbox outlasts its owner.
	Grace time.Duration
	// KeepFor is how long a kept sandbox outlasts its last use.
	KeepFor time.Duration
	// Silence is how long a tunnel may receive nothing before it counts as lost. Zero means remote.DefaultSilence.
	Silence time.Duration
	Guests  binary.Store
	Log     provider.Log
}

// Provider implements provider.Provider.
type Provider struct {
	options Options
	// api returns the client of E2B's API, which is configured on first use.
	api   func() (*apiClient, error)
	known knownSandboxes
}

// New returns the provider.
func New(options Options) *Provider {
	options.Silence = cmp.Or(options.Silence, remote.DefaultSilence)
	return &Provider{
		options: options,
		api:     sync.OnceValues(func() (*apiClient, error) { return newAPIClient(options) }),
		known:   knownSandboxes{byID: map[provider.ID]*sandbox{}},
	}
}

// Name implements provider.Provider.
func (*Provider) Name() string { return Name }

// Capabilities implements provider.Provider. The images are E2B's templates, which also fix the memory and CPUs.
func (p *Provider) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		Images:           true,
		NetworkIsolation: true,
		Remote:           true,
		HourlyRate:       p.options.HourlyRate,
		BranchPrefix:     "e2b/",
		GracePeriod:      p.options.Grace,
	}
}

// Features implements provider.Provider.
func (p *Provider) Features() provider.Features {
	return provider.Features{Detector: p, Volumes: p, Locator: p, Templates: p}
}

// Close implements provider.Provider. It does nothing, because the connections end with the process.
func (*Provider) Close() error { return nil }

// Suits implements provider.Detector.
func (p *Provider) Suits() bool { return strings.TrimSpace(p.options.Getenv(keyVariable)) != "" }

// TemplateImage implements provider.TemplateResolver.
func (*Provider) TemplateImage(name, hostedName string, captured bool) (string, error) {
	if hostedName == "" || captured {
		return "", hint.New("template "+name+" uses a container image, which E2B cannot run", "use --provider docker")
	}
	return hostedName, nil
}

// Location implements provider.Locator.
func (p *Provider) Location(context.Context) string {
	api, err := p.api()
	if err != nil {
		return ""
	}
	return api.url
}
