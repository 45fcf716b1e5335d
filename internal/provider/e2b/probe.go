package e2b

import (
	"context"
	"fmt"

	"parallel-cc/internal/provider"
)

// Probe implements provider.Provider.
func (p *Provider) Probe(ctx context.Context, spec provider.Spec) provider.Report {
	service := p.checkService(ctx, spec.SkipAuth)
	report := provider.Report{
		Caveat: "this provider has not been tested against E2B's hosted service",
		Checks: []provider.Check{service},
	}
	if service.Status == provider.Fail || spec.SkipAuth {
		return report
	}
	cost := fmt.Sprintf("budgets count $%g an hour for template %s", p.options.HourlyRate, spec.Image)
	report.Checks = append(report.Checks, provider.Check{Name: "cost", Status: provider.Info, Detail: cost})
	if err := validateSpec(spec); err != nil {
		report.Checks = append(report.Checks, provider.Failed("settings", err))
	}
	_, failed := report.Problem()
	report.Version = "hosted"
	report.Ready = !failed
	report.Slow = true
	return report
}

// checkService checks that E2B accepts the API key. With skipAuth, it checks only that a key is set.
func (p *Provider) checkService(ctx context.Context, skipAuth bool) provider.Check {
	const name = "service"
	api, err := p.api()
	if err != nil {
		return provider.Failed(name, err)
	}
	if skipAuth {
		detail := keyVariable + " is set, but was not checked with " + api.url
		return provider.Check{Name: name, Status: provider.OK, Detail: detail}
	}
	if _, err := api.list(ctx, ownerKey, "doctor"); err != nil {
		return provider.Failed(name, err)
	}
	return provider.Check{Name: name, Status: provider.OK, Detail: api.url + " accepts " + keyVariable}
}
