package cmd

import (
	"cmp"
	"fmt"
	"strings"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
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

// newProvidersDocument takes one report for each of manager.Providers, in the same order.
func newProvidersDocument(
	settings *config.Loaded, manager sandbox.Manager, reports []provider.Report,
) providersDocument {
	document := providersDocument{
		Success:       true,
		Default:       manager.Provider.Name(),
		DefaultReason: explainDefault(settings, manager),
	}
	for i, each := range manager.Providers {
		document.Providers = append(document.Providers, newProviderEntry(each, reports[i], each == manager.Provider))
	}
	return document
}

// fallbackReason says why "auto" has passed over the provider that it prefers.
const fallbackReason = "no container engine was found or configured, and no image is set"

// imageFallbackReason takes the place of fallbackReason if the chosen provider runs the user's image by itself.
const imageFallbackReason = "no container engine was found"

// isImageFallback reports whether "auto" has chosen a provider that runs the user's image without an engine.
func isImageFallback(settings *config.Loaded, manager sandbox.Manager) bool {
	chosen := manager.Provider
	return isFallback(settings, manager) && chosen.Capabilities().HostTools &&
		settings.For(chosen.Name()).Sandbox.Image != ""
}

// isFallback reports whether "auto" has chosen another provider than the one that it prefers.
func isFallback(settings *config.Loaded, manager sandbox.Manager) bool {
	return settings.Provider == provider.Auto && manager.Provider != manager.Providers[0]
}

func explainDefault(settings *config.Loaded, manager sandbox.Manager) string {
	switch {
	case isImageFallback(settings, manager):
		return "defaultProvider is auto, and " + imageFallbackReason
	case isFallback(settings, manager):
		return "defaultProvider is auto, and " + fallbackReason
	case settings.Provider == provider.Auto:
		return "defaultProvider is auto, which prefers this provider"
	}
	return "set by " + settings.Origin("defaultProvider").String()
}

func newProviderEntry(described provider.Provider, report provider.Report, isDefault bool) providerEntry {
	entry := providerEntry{
		Name:         described.Name(),
		Default:      isDefault,
		Note:         report.Caveat,
		Version:      report.Version,
		Capabilities: described.Capabilities(),
	}
	// A provider that has answered with its version has also said whether it can enforce limits on this host.
	if report.Version != "" && !report.EnforcesLimits {
		entry.Capabilities.ResourceLimits = false
	}
	if problem, failed := report.Problem(); failed {
		entry.Reason = problem.Detail
		entry.Hint = problem.Remedy
		return entry
	}
	entry.Available = true
	entry.Reason = report.Checks[0].Detail
	return entry
}

func printProviders(out output, document providersDocument) error {
	if out.json {
		return printJSON(out.stdout, document)
	}
	rows := table{{"PROVIDER", "AVAILABLE", "VERSION", "CAPABILITIES"}}
	var notes strings.Builder
	for _, entry := range document.Providers {
		capabilities := strings.Join(entry.Capabilities.Names(), ", ")
		rows.add(entry.Name, yesNo(entry.Available), cmp.Or(entry.Version, "-"), capabilities)
		fmt.Fprintf(&notes, "%s: %s\n", entry.Name, oneLine(entry.Reason))
		if entry.Hint != "" {
			fmt.Fprintf(&notes, "  fix: %s\n", oneLine(entry.Hint))
		}
		if entry.Note != "" {
			fmt.Fprintf(&notes, "  note: %s\n", entry.Note)
		}
	}
	_, err := fmt.Fprintf(out.stdout, "%s\n%s\nThe default provider is %s: %s.\n",
		rows, notes.String(), document.Default, oneLine(document.DefaultReason))
	return err
}
