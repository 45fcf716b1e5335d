package config

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"parallel-cc/internal/hostenv"
)

// The flag --env-file has no row in the table. It adds items to the setting of --env.
const (
	envFlag     = "env"
	envFileFlag = "env-file"
)

// keyAnnotation is the annotation in which a setting's flag holds the setting's key.
const keyAnnotation = "setting"

// KeyOfFlag returns the key of the setting that a flag overrides, or "" if AddFlags did not define the flag.
func KeyOfFlag(flag *pflag.Flag) string { return strings.Join(flag.Annotations[keyAnnotation], "") }

// AddFlags defines the flags of all settings in flags, or only the named flags.
func (s Schema) AddFlags(flags *pflag.FlagSet, only ...string) {
	aliases := map[string]string{}
	for _, setting := range s.describe().rows {
		if setting.FlagAlias != "" {
			aliases[setting.FlagAlias] = setting.Flag
		}
		if setting.Flag != "" && (len(only) == 0 || slices.Contains(only, setting.Flag)) {
			setting.defineFlag(flags)
		}
	}
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if flag, isAlias := aliases[name]; isAlias {
			return pflag.NormalizedName(flag)
		}
		return pflag.NormalizedName(name)
	})
}

func (s *Setting) defineFlag(flags *pflag.FlagSet) {
	usage := s.Usage
	if s.Choices != nil {
		usage += ": " + strings.Join(s.Choices, ", ")
	}
	if s.FlagAlias != "" {
		usage += "; also --" + s.FlagAlias
	}
	switch s.Kind {
	case KindList:
		flags.StringArrayP(s.Flag, s.shorthand, nil, usage)
	case KindBoolean:
		flags.BoolP(s.Flag, s.shorthand, false, usage)
	default:
		flags.StringP(s.Flag, s.shorthand, s.Default, usage)
	}
	flags.Lookup(s.Flag).Annotations = map[string][]string{keyAnnotation: {s.Key}}
	if s.Flag == envFlag {
		flags.StringArray(envFileFlag, nil, "read environment variables from a `file` of NAME=VALUE lines")
	}
}

// Only returns a flag set with just the named flags of flags. It is for a command with another flag,
// such as --label in `sandbox list`, that has the name of a setting's flag but a different meaning.
func Only(flags *pflag.FlagSet, names ...string) *pflag.FlagSet {
	only := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, name := range names {
		if flag := flags.Lookup(name); flag != nil {
			only.AddFlag(flag)
		}
	}
	return only
}

// flagLayer returns the values of the flags that were given. The variables from
// --env-file come before those from --env, so that --env overrides them.
func flagLayer(t *table, flags *pflag.FlagSet, env hostenv.Env) (layer, error) {
	given := layer{}
	envKey := t.byFlag(envFlag).Key
	for _, path := range flagItems(flags, envFileFlag) {
		variables, err := readEnvFile(HostPath(env, path))
		if err != nil {
			return nil, err
		}
		for _, variable := range variables {
			given.add(envKey, variable.String(), Origin{Layer: Flag, Name: path})
		}
	}
	for _, s := range t.rows {
		for _, text := range s.flagTexts(flags) {
			given.add(s.Key, text, Origin{Layer: Flag, Name: "--" + s.Flag})
		}
	}
	return given, nil
}

// flagTexts returns what was given for the setting's flag.
func (s *Setting) flagTexts(flags *pflag.FlagSet) []string {
	if s.Kind == KindList {
		return flagItems(flags, s.Flag)
	}
	flag := lookupFlag(flags, s.Flag)
	if flag == nil || !flag.Changed {
		return nil
	}
	return []string{flag.Value.String()}
}

// flagItems returns the values of a repeatable flag. It avoids FlagSet.GetStringArray,
// which passes the values through CSV and so changes their line ends.
func flagItems(flags *pflag.FlagSet, name string) []string {
	flag := lookupFlag(flags, name)
	if flag == nil {
		return nil
	}
	items, ok := flag.Value.(pflag.SliceValue)
	if !ok {
		return nil
	}
	return items.GetSlice()
}

// lookupFlag is FlagSet.Lookup for a set that may be nil.
func lookupFlag(flags *pflag.FlagSet, name string) *pflag.Flag {
	if flags == nil {
		return nil
	}
	return flags.Lookup(name)
}
