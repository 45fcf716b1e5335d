package config

import (
	"errors"

	"github.com/spf13/pflag"

	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
)

// Sources says where to read settings from.
type Sources struct {
	Schema Schema
	// StateDir holds the user's file and the trust records.
	StateDir string
	// Checkout is the directory that may hold a project's file. It may be empty.
	Checkout string
	// Env is the only environment that this package reads.
	Env hostenv.Env
	// Flags may be nil, or hold only some of the flags that Schema.AddFlags defines.
	Flags *pflag.FlagSet
	// IgnoreUntrusted skips, with a warning, a project's file that needs trust and lacks it.
	// It is for commands that start no sandbox from that file's settings.
	IgnoreUntrusted bool
	// Prompt means that the command runs a prompt, so a project's file needs trust to exceed PromptTimeout.
	Prompt bool
}

// Loaded is a Config, with the providers' own settings and the origin of each value.
type Loaded struct {
	Config
	// Files lists the config files that exist.
	Files []string
	// Warnings describe settings that were given but do not count.
	Warnings []string

	table *table
	// values holds the values in effect.
	values layer
	// unknown holds the entries of the user's file that are not settings.
	unknown  []Entry
	checkout string
	env      hostenv.Env
}

// Load reads and validates every layer.
func Load(sources Sources) (*Loaded, error) {
	l := newLoaded(sources)
	user, project, err := l.readFiles(sources)
	if err != nil {
		return nil, err
	}
	variables, warnings := environmentLayer(l.table, sources.Env)
	l.Warnings = append(l.Warnings, warnings...)
	flags, err := flagLayer(l.table, sources.Flags, sources.Env)
	if err != nil {
		return nil, err
	}
	if err := l.apply(defaultLayer(l.table), user, project, variables, flags); err != nil {
		return nil, err
	}
	l.Sandbox.EnvFiles = resolveEnvFiles(sources.Env, flagItems(sources.Flags, envFileFlag))
	return l, nil
}

// Defaults returns the settings of a user who has set nothing.
func (s Schema) Defaults() *Loaded {
	l := newLoaded(Sources{Schema: s})
	if err := l.apply(defaultLayer(l.table)); err != nil {
		panic("config: a default is invalid: " + err.Error())
	}
	return l
}

func newLoaded(sources Sources) *Loaded {
	l := &Loaded{checkout: sources.Checkout, env: sources.Env}
	l.table = sources.Schema.bind(&l.Config, sources.Env)
	return l
}

// readFiles returns the layers of the user's file and the project's file.
func (l *Loaded) readFiles(sources Sources) (user, project layer, err error) {
	userFile, err := readConfigFile(l.table, userFileOrigin(sources.StateDir))
	if err != nil {
		return nil, nil, err
	}
	l.unknown = userFile.unknown
	projectFile, err := openProject(sources, l.table, userFile.values)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range []*file{userFile.file, projectFile.file} {
		if f.exists() {
			l.Files = append(l.Files, f.origin.Name)
		}
	}
	if err := projectFile.checkTrust(); err != nil {
		if !sources.IgnoreUntrusted {
			return nil, nil, err
		}
		l.Warnings = append(l.Warnings, "ignoring the project file: "+err.Error())
		return userFile.values, nil, nil
	}
	return userFile.values, projectFile.values, nil
}

// apply merges layers, given from the lowest precedence to the highest, and stores the values in their fields.
func (l *Loaded) apply(layers ...layer) error {
	merged, err := mergeLayers(l.table, layers)
	if err != nil {
		return err
	}
	l.values = merged
	for _, s := range l.table.rows {
		for _, v := range merged[s.Key] {
			if err := s.apply(v); err != nil {
				return err
			}
		}
	}
	return nil
}

// Checkout returns Sources.Checkout.
func (l *Loaded) Checkout() string { return l.checkout }

// HostPath expands a path as the function HostPath does, with the environment that the settings were read from.
func (l *Loaded) HostPath(name string) string { return HostPath(l.env, name) }

// Origin returns where the value of a setting was written. For a list, it is the origin of the last item.
func (l *Loaded) Origin(key string) Origin {
	v, ok := l.values.last(key)
	if !ok {
		return Origin{Layer: Default}
	}
	return v.Origin
}

// Blame rewrites a provider.SettingError to name the file, variable or flag that set the refused value.
// It returns any other error unchanged.
func (l *Loaded) Blame(err error) error {
	refused, ok := errors.AsType[*provider.SettingError](err)
	if !ok {
		return err
	}
	setting := l.table.byFlag(refused.Setting)
	if setting == nil {
		return err
	}
	origin := l.Origin(setting.Key)
	if origin.Layer == Default {
		return err
	}
	return origin.annotate(setting.Key, refused.Err)
}
