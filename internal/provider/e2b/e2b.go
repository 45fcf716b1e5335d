// Package e2b is the back end for E2B's hosted sandboxes. Its tests use a stand-in. It has
// also been run against E2B's own in-sandbox daemon, envd 0.6.13, and never against the hosted service.
package e2b

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Name is the provider's.
const Name = "e2b"

// The variables of E2B's own SDK.
const (
	keyVariable        = "E2B_API_KEY"
	apiVariable        = "E2B_API_URL"
	sandboxURLVariable = "E2B_SANDBOX_URL"
	domainVariable     = "E2B_DOMAIN"
)

// Options configures the back end.
type Options struct {
	Getenv     func(name string) string
	HourlyRate float64
	// Grace is how long a sandbox outlasts its owner, and KeepFor how long a kept one outlasts its last use.
	Grace, KeepFor time.Duration
	// Silence is how long a tunnel may go without a sign of life. Zero is 45 seconds.
	Silence time.Duration
	Guests  binary.Store
	Log     provider.Log
}

// Provider implements provider.Provider.
type Provider struct {
	options Options
	service func() (*service, error)
	// known holds, by id, the *machine of each sandbox that this process has reached.
	// It is nil for one that it set out to create, and of which the service has nothing.
	known sync.Map
}

// New returns the back end.
func New(options Options) *Provider {
	options.Silence = cmp.Or(options.Silence, 45*time.Second)
	return &Provider{options: options, service: sync.OnceValues(func() (*service, error) { return newService(options) })}
}

// Name implements provider.Provider.
func (*Provider) Name() string { return Name }

// Capabilities implements provider.Provider. Its images are templates, which fix the memory and the CPUs too.
func (p *Provider) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		Images: true, NetworkIsolation: true, Remote: true,
		HourlyRate: p.options.HourlyRate, BranchPrefix: "e2b/", GracePeriod: p.options.Grace,
	}
}

// Features implements provider.Provider.
func (p *Provider) Features() provider.Features {
	return provider.Features{Detector: p, Volumes: p, Locator: p, Templates: p}
}

// Close implements provider.Provider. Connections end with the process.
func (*Provider) Close() error { return nil }

// Suits implements provider.Detector.
func (p *Provider) Suits() bool { return strings.TrimSpace(p.options.Getenv(keyVariable)) != "" }

// TemplateImage implements provider.TemplateResolver.
func (*Provider) TemplateImage(name, hostedName string, captured bool) (string, error) {
	if hostedName == "" || captured {
		return "", hint.New("the template "+name+" is made for an image, which E2B cannot run", "use --provider docker")
	}
	return hostedName, nil
}

// Location implements provider.Locator.
func (p *Provider) Location(context.Context) string {
	s, err := p.service()
	if err != nil {
		return ""
	}
	return s.api
}

// Probe implements provider.Provider.
func (p *Provider) Probe(ctx context.Context, spec provider.Spec) provider.Report {
	report := provider.Report{Caveat: "this provider has not been run against the hosted service"}
	add := func(checks ...provider.Check) { report.Checks = append(report.Checks, checks...) }
	s, err := p.service()
	if err == nil && spec.SkipAuth {
		add(provider.Check{Name: "service", Status: provider.OK, Detail: keyVariable + " is set, for " + s.api + ", which was not asked"})
		return report
	}
	if err == nil {
		_, err = s.list(ctx, ownerKey, "doctor")
	}
	if err != nil {
		add(provider.Failed("service", err))
		return report
	}
	add(provider.Check{Name: "service", Status: provider.OK, Detail: s.api + " accepts " + keyVariable},
		provider.Check{Name: "cost", Status: provider.Info, Detail: fmt.Sprintf("counted as $%g an hour, for the template %s", p.options.HourlyRate, spec.Image)})
	if err := check(spec); err != nil {
		add(provider.Failed("settings", err))
	}
	_, failed := report.Problem()
	report.Version, report.Ready, report.Slow = "hosted", !failed, true
	return report
}
