// Package doctor finds out whether this machine can run a sandbox, and says what to do if it cannot. It leaves nothing
// changed, and every wait in it is bounded.
//
// Doctor.Diagnose checks the host, and asks each provider to probe itself. If nothing has failed, it starts a canary: a
// short-lived, real sandbox, whose confinement is compared with what was asked for.
package doctor

import (
	"context"
	"fmt"
	"slices"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// Doctor holds what the checks need.
type Doctor struct {
	// Store is the user's state directory.
	Store  session.StateDir
	Env    hostenv.Env
	Config *config.Loaded
	// ConfigError, if set, is the reason that Config holds only the defaults.
	ConfigError error
	// Providers creates the providers, which keep their files in the given state directory.
	Providers func(session.StateDir) provider.Registry
}

// Diagnose runs every check.
func (d Doctor) Diagnose(ctx context.Context) Diagnosis {
	var diagnosis Diagnosis
	diagnosis.add(SystemSection,
		d.checkConfig(), checkStateDir(d.Store), checkGit(ctx), checkHostProxy(d.Env.Get), d.checkCredential(ctx))

	registry := d.Providers(d.Store)
	defer registry.Close()
	chosen, err := d.chooseProvider(registry)
	if err != nil {
		diagnosis.add(SystemSection, provider.Failed("provider", err))
	} else {
		diagnosis.Provider = chosen.Name()
	}

	for i, report := range ProbeAll(ctx, registry, chosen, d.Config) {
		p := registry[i]
		if p != chosen {
			diagnosis.add(p.Name(), summarizeUnchosen(p.Name(), report))
			continue
		}
		diagnosis.add(p.Name(), d.checkChosen(ctx, p, report)...)
		if _, failed := diagnosis.Problem(); !failed {
			diagnosis.add(p.Name(), d.checkCanary(ctx, p, report)...)
		}
	}
	return diagnosis
}

// chooseProvider returns the provider that a run would use. If a flag does not suit that provider, it returns both the
// provider and the error, so that the provider is still checked in full.
func (d Doctor) chooseProvider(registry provider.Registry) (provider.Provider, error) {
	chosen, err := registry.Choose(d.Config.Provider)
	if err != nil {
		return chosen, err
	}
	return chosen, d.Config.CheckFlagsFor(chosen.Name())
}

// checkChosen returns the checks of the chosen provider that need no sandbox.
func (d Doctor) checkChosen(ctx context.Context, p provider.Provider, report provider.Report) []provider.Check {
	checks := slices.Clone(report.Checks)
	if report.Caveat != "" {
		checks = append(checks, info("note", report.Caveat))
	}
	if report.Version != "" { // Without a version, the provider could not be reached.
		checks = append(checks, checkLeftovers(ctx, p, d.Store))
	}
	return checks
}

// summarizeUnchosen returns the one finding about a provider that a run would not use.
func summarizeUnchosen(name string, report provider.Report) provider.Check {
	if problem, failed := report.Problem(); failed {
		return info("not chosen", "not available: "+problem.Detail)
	}
	detail := fmt.Sprintf("%s; check it with `parallel-cc doctor --provider %s`", report.Checks[0].Detail, name)
	return info("not chosen", detail)
}
