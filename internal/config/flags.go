package config

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const envFileFlag = "env-file"

// AddFlags defines the flags of the settings, or only the named ones.
func AddFlags(flags *pflag.FlagSet, providers []string, only ...string) {
	table := settings(providers)
	for _, s := range table {
		if s.flag != "" && (len(only) == 0 || slices.Contains(only, s.flag)) {
			s.define(flags)
		}
	}
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		for _, s := range table {
			if s.alias != "" && s.alias == name {
				return pflag.NormalizedName(s.flag)
			}
		}
		return pflag.NormalizedName(name)
	})
}

func (s setting) define(flags *pflag.FlagSet) {
	usage := s.usage
	if s.choices != nil {
		usage += ": " + strings.Join(s.choices, ", ")
	}
	if s.alias != "" {
		usage += "; also --" + s.alias
	}
	switch s.kind {
	case list:
		flags.StringArrayP(s.flag, s.short, nil, usage)
	case boolean:
		flags.BoolP(s.flag, s.short, false, usage)
	default:
		flags.StringP(s.flag, s.short, s.fallback, usage)
	}
	if s.flag == "env" {
		flags.StringArray(envFileFlag, nil, "read variables from a `file` of NAME=VALUE lines")
	}
}

// Choices returns the values that a flag or a key takes, if they are few.
func Choices(name string, providers []string) []string {
	for _, s := range settings(providers) {
		if s.flag == name || s.key == name {
			return s.choices
		}
	}
	return nil
}

// Keys returns the key of every setting.
func Keys() []string {
	var keys []string
	for _, s := range settings(nil) {
		keys = append(keys, s.key)
	}
	return keys
}

// flagItems reads a repeated flag. Viper would pass it through CSV, which
// changes line ends.
func flagItems(flags *pflag.FlagSet, name string) []string {
	if flag := flags.Lookup(name); flag != nil {
		if items, ok := flag.Value.(pflag.SliceValue); ok {
			return items.GetSlice()
		}
	}
	return nil
}

// Only returns some of a command's flags, for one whose others have a setting's name and not its meaning.
func Only(flags *pflag.FlagSet, names ...string) *pflag.FlagSet {
	only := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, name := range names {
		if flag := flags.Lookup(name); flag != nil {
			only.AddFlag(flag)
		}
	}
	return only
}
