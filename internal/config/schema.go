package config

import (
	"cmp"
	"slices"

	"parallel-cc/internal/hostenv"
)

// Schema holds what the settings table needs from outside this package.
// The zero value gives only the general settings.
type Schema struct {
	// Providers are in the order that provider.Auto prefers them.
	Providers []Section
	// AgentName is the coding agent's product name, for help text.
	AgentName string
}

// Keys returns the key of every setting.
func (s Schema) Keys() []string {
	var keys []string
	for _, setting := range s.describe().rows {
		keys = append(keys, setting.Key)
	}
	return keys
}

// Choices returns the valid values of the setting with this flag or key, or nil if they are not a fixed set.
func (s Schema) Choices(name string) []string {
	for _, setting := range s.describe().rows {
		if setting.Flag == name || setting.Key == name {
			return setting.Choices
		}
	}
	return nil
}

// ExclusiveFlags returns the names of the flags that only one provider accepts.
func (s Schema) ExclusiveFlags() []string {
	var borrowed []string
	for _, section := range s.Providers {
		borrowed = append(borrowed, section.BorrowedFlags...)
	}
	var names []string
	for _, row := range s.describe().rows {
		if row.provider != "" && row.Flag != "" && !row.SharedFlag && !slices.Contains(borrowed, row.Flag) {
			names = append(names, row.Flag)
		}
	}
	return names
}

// LocationFlags returns the names of the flags whose settings have SelectsLocation.
func (s Schema) LocationFlags() []string {
	var names []string
	for _, row := range s.describe().rows {
		if row.SelectsLocation {
			names = append(names, row.Flag)
		}
	}
	return names
}

// table is the settings table, with its rows bound to one Config and to one ProviderSettings for each provider.
type table struct {
	// rows is in the order of `config list`.
	rows      []*Setting
	sections  []Section
	providers map[string]ProviderSettings
}

// describe returns a table for a caller that parses no values.
func (s Schema) describe() *table { return s.bind(&Config{}, hostenv.Env{}) }

// bind returns a table whose general rows store their values in c. Host paths in values are expanded with env.
func (s Schema) bind(c *Config, env hostenv.Env) *table {
	t := &table{sections: s.Providers, providers: map[string]ProviderSettings{}}
	rows := slices.Concat(
		globalSettings(c, s.providerNames()),
		t.bindProviders(c),
		sandboxSettings(&c.Sandbox, env),
		registrySettings(&c.Sandbox.Registries),
		commandSettings(&c.Sandbox),
		sessionSettings(c),
		workspaceSettings(c, env),
		agentSettings(&c.Agent, s.AgentName, env),
		budgetSettings(&c.Budget),
	)
	t.rows = orderRows(rows)
	for _, section := range s.Providers {
		for _, key := range section.GeneralKeys {
			general := t.rows[indexOfKey(t.rows, key)]
			general.otherKeys = append(general.otherKeys, section.keyPrefix()+key)
		}
	}
	return t
}

func (s Schema) providerNames() []string {
	var names []string
	for _, section := range s.Providers {
		names = append(names, section.Name)
	}
	return names
}

// bindProviders makes each provider's settings, and returns their rows.
func (t *table) bindProviders(c *Config) []Setting {
	sections := slices.Clone(t.sections)
	slices.SortStableFunc(sections, func(a, b Section) int { return cmp.Compare(a.ListOrder, b.ListOrder) })
	var rows []Setting
	for _, section := range sections {
		settings := section.New()
		t.providers[section.Name] = settings
		for _, row := range settings.Rows(c) {
			row.provider = section.Name
			rows = append(rows, row)
		}
	}
	return rows
}

// orderRows moves each row that has Setting.After to its place.
func orderRows(rows []Setting) []*Setting {
	ordered := make([]*Setting, 0, len(rows))
	var moved []*Setting
	for i := range rows {
		if rows[i].After == "" {
			ordered = append(ordered, &rows[i])
		} else {
			moved = append(moved, &rows[i])
		}
	}
	for _, row := range moved {
		ordered = slices.Insert(ordered, indexOfKey(ordered, row.After)+1, row)
	}
	return ordered
}

// indexOfKey panics for an unknown key, because the key comes from a provider's code and not from the user.
func indexOfKey(rows []*Setting, key string) int {
	i := slices.IndexFunc(rows, func(s *Setting) bool { return s.Key == key })
	if i < 0 {
		panic("config: a provider's section refers to the unknown key " + key)
	}
	return i
}

// byKey returns the setting that has key in any spelling, or nil.
func (t *table) byKey(key string) *Setting {
	folded := foldKey(key)
	matches := func(candidate string) bool { return foldKey(candidate) == folded }
	for _, s := range t.rows {
		if matches(s.Key) || slices.ContainsFunc(s.otherKeys, matches) {
			return s
		}
	}
	return nil
}

// byFlag returns the setting that has the named flag, or nil.
func (t *table) byFlag(name string) *Setting {
	for _, s := range t.rows {
		if s.Flag == name {
			return s
		}
	}
	return nil
}

// section returns the named provider's section, or the zero Section.
func (t *table) section(name string) Section {
	for _, section := range t.sections {
		if section.Name == name {
			return section
		}
	}
	return Section{}
}
