package cmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/doctor"
	"parallel-cc/internal/provider"
)

type providersDocument struct {
	Success       bool            `json:"success"`
	Default       string          `json:"default"`
	DefaultReason string          `json:"defaultReason"`
	Providers     []providerEntry `json:"providers"`
}

type providerEntry struct {
	Name         string                `json:"name"`
	Available    bool                  `json:"available"`
	Default      bool                  `json:"default"`
	Reason       string                `json:"reason"`
	Hint         string                `json:"hint,omitempty"`
	Note         string                `json:"note,omitempty"`
	Version      string                `json:"version,omitempty"`
	Capabilities provider.Capabilities `json:"capabilities"`
}

func newProviders(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "providers",
		Short:   "List the back ends, and which is the default",
		Example: "  parallel-cc providers\n  parallel-cc providers --json",
		Args:    arguments(cobra.NoArgs),
		RunE:    func(command *cobra.Command, _ []string) error { return a.listProviders(command) },
	}
	a.addJSONFlag(command)
	return command
}

func (a *app) listProviders(command *cobra.Command) error {
	s, err := a.locate(command, "")
	if err != nil {
		return err
	}
	s.sources.IgnoreUntrusted = true
	document := providersDocument{Success: true}
	err = a.withRegistry(s, func(loaded *config.Loaded, registry provider.Registry, chosen provider.Provider) error {
		document.Default, document.DefaultReason = chosen.Name(), whyDefault(loaded, chosen == registry[0])
		return a.signals.Interrupt(command.Context(), func(ctx context.Context) error {
			for i, report := range doctor.ProbeAll(ctx, registry, chosen, loaded) {
				document.Providers = append(document.Providers, describeProvider(registry[i], report, registry[i] == chosen))
			}
			return nil
		})
	})
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a.streams.Out, document, true)
	}
	return a.printProviders(document)
}

const noEngine = "no engine or image is configured, and no engine's socket exists"

func whyDefault(loaded *config.Loaded, isFirst bool) string {
	switch {
	case loaded.Provider == provider.Auto && isFirst:
		return "the setting is auto, which prefers it"
	case loaded.Provider == provider.Auto:
		return "the setting is auto, and " + noEngine
	}
	return "set by " + loaded.Origin("defaultProvider").String()
}

func describeProvider(p provider.Provider, report provider.Report, isDefault bool) providerEntry {
	entry := providerEntry{Name: p.Name(), Default: isDefault, Note: report.Caveat, Version: report.Version, Capabilities: p.Capabilities()}
	if problem, failed := report.Problem(); failed {
		entry.Reason, entry.Hint = problem.Detail, problem.Remedy
	} else {
		entry.Available, entry.Reason = true, report.Checks[0].Detail
	}
	if report.Version != "" {
		entry.Capabilities.ResourceLimits = entry.Capabilities.ResourceLimits && report.EnforcesLimits
	}
	return entry
}

func (a *app) printProviders(document providersDocument) error {
	rows := [][]string{{"PROVIDER", "AVAILABLE", "VERSION", "CAPABILITIES"}}
	var notes strings.Builder
	for _, p := range document.Providers {
		rows = append(rows, []string{p.Name, yesNo(p.Available), cmp.Or(p.Version, "-"), strings.Join(p.Capabilities.Names(), ", ")})
		fmt.Fprintf(&notes, "%s: %s\n", p.Name, oneLine(p.Reason))
		if p.Hint != "" {
			fmt.Fprintf(&notes, "  fix: %s\n", oneLine(p.Hint))
		}
		if p.Note != "" {
			fmt.Fprintf(&notes, "  note: %s\n", p.Note)
		}
	}
	if err := printTable(a.streams.Out, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintf(a.streams.Out, "\n%s\nThe default is %s: %s.\n", notes.String(), document.Default, oneLine(document.DefaultReason))
	return err
}
