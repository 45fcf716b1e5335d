// Package doctor finds out whether this machine can run a sandbox, and says
// what to do if it cannot. It changes nothing, and never waits long.
package doctor

import (
	"context"
	"sync"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// probeTimeout is how long a back end gets to describe itself.
const probeTimeout = 5 * time.Second

// SystemSection names the checks that belong to no back end.
const SystemSection = "system"

// Doctor holds what the checks need.
type Doctor struct {
	Store  session.StateDir
	Env    hostenv.Env
	Config *config.Loaded
	// ConfigError, if set, is why Config holds only the defaults.
	ConfigError error
	// Providers makes the back ends, with their files in the given store.
	Providers func(session.StateDir) provider.Registry
}

// Finding is a check, and the section that it belongs to.
type Finding struct {
	Section string `json:"section"`
	provider.Check
}

// Diagnosis is every finding.
type Diagnosis struct {
	// Provider is the one that a run would use.
	Provider string
	Findings []Finding
}

// Problem returns the first finding that keeps the chosen provider from running a sandbox.
func (d Diagnosis) Problem() (Finding, bool) {
	for _, f := range d.Findings {
		if f.Status == provider.Fail && (f.Section == SystemSection || f.Section == d.Provider) {
			return f, true
		}
	}
	return Finding{}, false
}

// Diagnose runs every check.
func (d Doctor) Diagnose(ctx context.Context) Diagnosis {
	var diagnosis Diagnosis
	add := func(section string, checks ...provider.Check) {
		for _, check := range checks {
			diagnosis.Findings = append(diagnosis.Findings, Finding{section, check})
		}
	}
	add(SystemSection, d.configCheck(), stateCheck(d.Store), gitCheck(ctx))
	add(SystemSection, d.accessChecks(ctx)...)

	registry := d.Providers(d.Store)
	defer registry.Close()
	chosen, err := registry.Choose(d.Config.Provider)
	if err == nil {
		err = d.Config.CheckFlagsFor(chosen.Name())
	}
	if err != nil {
		add(SystemSection, provider.Failed("provider", err))
	} else {
		diagnosis.Provider = chosen.Name()
	}
	for i, report := range ProbeAll(ctx, registry, chosen, d.Config) {
		p := registry[i]
		if p != chosen {
			add(p.Name(), inBrief(p.Name(), report))
			continue
		}
		if add(p.Name(), report.Checks...); report.Caveat != "" {
			add(p.Name(), provider.Check{Name: "note", Status: provider.Info, Detail: report.Caveat})
		}
		if report.Version != "" {
			add(p.Name(), leftoversCheck(ctx, p, d.Store))
		}
		if _, failed := diagnosis.Problem(); !failed {
			add(p.Name(), d.canary(ctx, p, report)...)
		}
	}
	return diagnosis
}

// inBrief is all that is said of a provider that a run would not use.
func inBrief(name string, report provider.Report) provider.Check {
	check := provider.Check{Name: "not chosen", Status: provider.Info, Detail: report.Checks[0].Detail + "; check it with --provider " + name}
	if problem, failed := report.Problem(); failed {
		check.Detail = "not available: " + problem.Detail
	}
	return check
}

// ProbeAll probes every back end at once, within a few seconds.
func ProbeAll(ctx context.Context, registry provider.Registry, chosen provider.Provider, settings *config.Loaded) []provider.Report {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	reports := make([]provider.Report, len(registry))
	var probes sync.WaitGroup
	for i, p := range registry {
		spec := settings.For(p.Name()).Spec()
		spec.SkipAuth = p != chosen
		probes.Go(func() { reports[i] = p.Probe(ctx, spec) })
	}
	probes.Wait()
	return reports
}
