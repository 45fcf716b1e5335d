package config

import (
	"cmp"
	"fmt"
	"slices"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Section declares one provider's settings, whose keys start with "providers.NAME.".
type Section struct {
	// Name is the provider's name.
	Name string
	// ListOrder sorts the sections in `config list`, lowest first.
	ListOrder int
	// BorrowedFlags names the flags of other providers that this provider also accepts.
	BorrowedFlags []string
	// GeneralKeys names top-level keys that a file may also set inside this section.
	GeneralKeys []string
	// AllowUnknownKeys lets the user's file hold keys in this section that no setting has.
	AllowUnknownKeys bool
	// New returns empty settings, for one Load to fill.
	New func() ProviderSettings
}

func (s Section) keyPrefix() string { return "providers." + s.Name + "." }

// ProviderSettings holds the values of one Section. It is implemented in the provider's package.
type ProviderSettings interface {
	// Rows returns the provider's rows of the settings table, bound to its own fields or to those of general.
	Rows(general *Config) []Setting
	// Adjust returns the settings for a run on this provider. It must not modify loaded, or the slices in it.
	Adjust(loaded *Loaded) Config
}

// SettingsOf returns the loaded ProviderSettings of type T.
// It panics if no Section in the Schema makes that type, which is a programming error.
func SettingsOf[T ProviderSettings](loaded *Loaded) T {
	for _, settings := range loaded.table.providers {
		if found, ok := settings.(T); ok {
			return found
		}
	}
	panic(fmt.Sprintf("config: the schema has no section with settings of type %T", *new(T)))
}

// For returns the settings for a run on the named provider.
func (l *Loaded) For(name string) Config {
	settings, ok := l.table.providers[name]
	if !ok {
		return l.Config
	}
	return settings.Adjust(l)
}

// ProviderValues holds a provider's own values for the settings whose flags several providers accept.
type ProviderValues struct {
	Image string
	// Network is empty for provider.NetworkNone.
	Network string
	Runtime string
	Limits  provider.Limits
}

// WithProviderValues returns the loaded Config with own in place of the values from files and defaults,
// which were written for another provider. A value from a flag or a variable stays,
// because the user gave it for whichever provider runs.
func (l *Loaded) WithProviderValues(own ProviderValues) Config {
	c := l.Config
	if !l.isSetForCommand("image") {
		c.Sandbox.Image = own.Image
	}
	if !l.isSetForCommand("network") {
		c.Sandbox.Network = cmp.Or(own.Network, provider.NetworkNone)
	}
	if !l.isSetForCommand("runtime") {
		c.Sandbox.Runtime = own.Runtime
	}
	if !l.isSetForCommand("memory") {
		c.Sandbox.Limits.Memory = own.Limits.Memory
	}
	if !l.isSetForCommand("cpus") {
		c.Sandbox.Limits.CPUs = own.Limits.CPUs
	}
	if !l.isSetForCommand("pids") {
		c.Sandbox.Limits.Pids = own.Limits.Pids
	}
	return c
}

// isSetForCommand reports whether the setting that has this flag got its value from the flag or from a variable.
func (l *Loaded) isSetForCommand(flag string) bool {
	setting := l.table.byFlag(flag)
	if setting == nil {
		return false
	}
	layer := l.Origin(setting.Key).Layer
	return layer == Flag || layer == Environment
}

// CheckFlagsFor returns an error if the command line has a flag that only another provider accepts.
func (l *Loaded) CheckFlagsFor(name string) error {
	borrowed := l.table.section(name).BorrowedFlags
	for _, s := range l.table.rows {
		accepted := s.provider == "" || s.provider == name || s.SharedFlag || slices.Contains(borrowed, s.Flag)
		if accepted || l.Origin(s.Key).Layer != Flag {
			continue
		}
		remedy := "use --provider " + s.provider + ", or remove the flag"
		if s.Flag == "template" {
			remedy = "for a template of `parallel-cc templates list`, use --use-template; otherwise " + remedy
		}
		return hint.New(fmt.Sprintf("--%s is not supported by the %s provider", s.Flag, name), remedy)
	}
	return nil
}
