package config

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"parallel-cc/internal/provider"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// Sources says where to look for settings.
type Sources struct {
	StateDir string
	// Checkout is where the project's file is, and may be empty.
	Checkout string
	// IgnoreUntrusted leaves out a project's file that lacks trust, for a
	// command that starts no sandbox on its terms.
	IgnoreUntrusted bool
	// Prompt means that the command carries out a prompt, whose default timeout is a limit too.
	Prompt bool
	// Providers names the back ends.
	Providers []string
	// Flags may be nil, or hold only some of what AddFlags defines.
	Flags *pflag.FlagSet
}

// Loaded is a Config, with where each value came from.
type Loaded struct {
	Config
	// Files are the config files that exist.
	Files []string
	// Warnings tell of what is set and does not count.
	Warnings []string
	table    []setting
	values   map[string][]value
	foreign  []leaf
	user     Origin
	checkout string
}

// Load reads and validates every layer.
func Load(sources Sources) (*Loaded, error) {
	l := &Loaded{table: settings(sources.Providers), values: map[string][]value{}, user: Origin{UserFile, UserFilePath(sources.StateDir)}, checkout: sources.Checkout}
	user, project, err := l.readFiles(sources)
	if err != nil {
		return nil, err
	}
	flags := cmp.Or(sources.Flags, pflag.NewFlagSet("", pflag.ContinueOnError))
	layers := viper.New()
	for _, s := range l.table {
		if s.partner != "" && isSet(s.variables[0]) && !isSet(s.partner) {
			l.Warnings = append(l.Warnings, s.variables[0]+" counts only together with "+s.partner)
		}
		values := slices.Concat(user[s.key], project[s.key])
		if s.kind != list {
			values, err = s.resolve(layers, values, flags)
		} else {
			values, err = s.gather(values, flags)
		}
		if err != nil {
			return nil, err
		}
		if err := l.take(s, values); err != nil {
			return nil, err
		}
	}
	l.Sandbox.EnvFiles = resolveEnvFiles(flagItems(flags, envFileFlag))
	return l, nil
}

// Defaults returns the settings of someone who has set nothing.
func Defaults() *Loaded {
	l := &Loaded{table: settings(nil), values: map[string][]value{}}
	for _, s := range l.table {
		if s.fallback != "" {
			_ = l.take(s, []value{{s.fallback, Origin{Layer: Default}}}) // every Load checks these
		}
	}
	return l
}

func (l *Loaded) take(s setting, values []value) error {
	l.values[s.key] = values
	for _, v := range values {
		if err := s.take(&l.Config, v); err != nil {
			return err
		}
	}
	return nil
}

func (l *Loaded) readFiles(sources Sources) (user, project map[string][]value, err error) {
	userFile, err := openFile(l.user)
	if err != nil {
		return nil, nil, err
	}
	if user, l.foreign, err = userFile.values(l.table); err != nil {
		return nil, nil, err
	}
	p, err := openProject(sources, l.table, user)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range []*file{userFile, p.file} {
		if f.raw != nil {
			l.Files = append(l.Files, f.origin.Name)
		}
	}
	if err = p.requireTrust(); err != nil && sources.IgnoreUntrusted {
		l.Warnings = append(l.Warnings, "going on without the project's file: "+err.Error())
		return user, nil, nil
	}
	return user, p.values, err
}

// resolve returns the one value of s that wins, if it has any.
func (s setting) resolve(layers *viper.Viper, fromFiles []value, flags *pflag.FlagSet) ([]value, error) {
	origin := Origin{Layer: Default}
	layers.SetDefault(s.key, s.fallback)
	var errs []error
	for _, v := range fromFiles {
		origin = v.origin
		errs = append(errs, layers.MergeConfigMap(map[string]any{s.key: v.text}))
	}
	for _, name := range s.variables {
		if isSet(name) && (s.partner == "" || isSet(s.partner)) {
			origin = Origin{Environment, name}
			errs = append(errs, layers.BindEnv(s.key, name))
			break
		}
	}
	if flag := flags.Lookup(s.flag); flag != nil && flag.Changed {
		origin = Origin{Flag, "--" + s.flag}
		errs = append(errs, layers.BindPFlag(s.key, flag))
	}
	if origin.Layer == Default && s.fallback == "" {
		return nil, nil
	}
	return []value{{layers.GetString(s.key), origin}}, errors.Join(errs...)
}

// isSet takes a blank variable for unset.
func isSet(name string) bool { return strings.TrimSpace(os.Getenv(name)) != "" }

// gather returns the items of a list from every layer.
func (s setting) gather(values []value, flags *pflag.FlagSet) ([]value, error) {
	for _, name := range s.variables {
		if isSet(name) {
			values = append(values, value{os.Getenv(name), Origin{Environment, name}})
		}
	}
	if s.flag == "env" {
		for _, path := range flagItems(flags, envFileFlag) {
			variables, err := readEnvFile(HostPath(path))
			if err != nil {
				return nil, err
			}
			for _, variable := range variables {
				values = append(values, value{variable.String(), Origin{Flag, path}})
			}
		}
	}
	for _, item := range flagItems(flags, s.flag) {
		values = append(values, value{item, Origin{Flag, "--" + s.flag}})
	}
	return values, nil
}

// Checkout is the one whose project file counts.
func (l *Loaded) Checkout() string { return l.checkout }

// Origin returns where the value of one of our keys came from.
func (l *Loaded) Origin(key string) Origin {
	if values := l.values[key]; len(values) > 0 {
		return values[len(values)-1].origin
	}
	return Origin{Layer: Default}
}

// Blame prefixes an error about a setting with where its value was written.
func (l *Loaded) Blame(err error) error {
	if bad, ok := errors.AsType[*provider.SettingError](err); ok {
		for _, s := range l.table {
			if s.flag == bad.Setting && l.Origin(s.key).Layer != Default {
				return l.Origin(s.key).blame(s.key, bad.Err)
			}
		}
	}
	return err
}
