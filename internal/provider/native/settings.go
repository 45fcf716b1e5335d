package native

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// The keys of the settings that own the flags --image and --pull.
const (
	dockerImageKey = "providers.docker.image"
	dockerPullKey  = "providers.docker.pull"
)

// settings holds the section providers.native.
type settings struct {
	image      string
	allowHosts allow.List
	// The paths are as the user wrote them: absolute, starting with ~, or relative to the checkout.
	allowRead, allowWrite, denyRead []string
}

// Rows implements config.ProviderSettings.
func (s *settings) Rows(*config.Config) []config.Setting {
	return []config.Setting{{
		Key:       "providers.native.image",
		Variables: []string{"PARALLEL_CC_NATIVE_IMAGE"},
		Binding:   config.Bind(&s.image, config.ParseImage),
		Doc: "The container image that a native sandbox runs in. By default, it has none, and uses the host's own " +
			"programs. `--image` overrides this.",
	}, {
		Key:        "providers.native.allowedDomains",
		Kind:       config.KindList,
		Variables:  []string{"PARALLEL_CC_NATIVE_ALLOWED_DOMAINS"},
		NeedsTrust: config.Always,
		Binding:    config.BindHosts(&s.allowHosts),
		Doc:        "Further hosts that a native sandbox may connect to, written as in `sandbox.allowHosts`.",
	}, {
		Key:        "providers.native.filesystem.allowRead",
		Kind:       config.KindList,
		Variables:  []string{"PARALLEL_CC_NATIVE_ALLOW_READ_PATHS"},
		NeedsTrust: config.Always,
		Binding:    bindPaths(&s.allowRead),
		Doc: "Further host paths that a native sandbox can read, at the same locations as on the host. A path can " +
			"start with `~`, and a relative path starts at the checkout. In the environment variable, separate " +
			"paths with commas or colons.",
	}, {
		Key:        "providers.native.filesystem.allowWrite",
		Kind:       config.KindList,
		Variables:  []string{"PARALLEL_CC_NATIVE_ALLOW_WRITE_PATHS"},
		NeedsTrust: config.Always,
		Binding:    bindPaths(&s.allowWrite),
		Doc: "Further host paths that a native sandbox can read and write, at the same locations as on the host. A " +
			"path can start with `~`, and a relative path starts at the checkout. In the environment variable, " +
			"separate paths with commas or colons.",
	}, {
		Key:       "providers.native.filesystem.denyRead",
		Kind:      config.KindList,
		Variables: []string{"PARALLEL_CC_NATIVE_DENY_READ_PATHS"},
		Binding:   bindPaths(&s.denyRead),
		Doc: "Host paths to hide from a native sandbox. In the checkout, only untracked files can be hidden. A path " +
			"can start with `~`, and a relative path starts at the checkout. In the environment variable, separate " +
			"paths with commas or colons.",
	}}
}

func bindPaths(field *[]string) config.Binding {
	return config.BindFunc(parsePaths, func(paths []string) { *field = append(*field, paths...) })
}

// parsePaths returns the paths in one value. Only a variable can hold several, separated by commas or colons.
func parsePaths(v config.Value) ([]string, error) {
	items := []string{v.Text}
	if v.Origin.Layer == config.Environment {
		items = strings.FieldsFunc(v.Text, func(r rune) bool { return r == ',' || r == ':' })
	}
	var paths []string
	for _, item := range items {
		path := strings.TrimSpace(item)
		if path == "" || strings.ContainsAny(path, "*?") {
			return nil, config.Invalid(path, "a path",
				"name a file or directory without wildcards; for patterns in the checkout, use sandbox.hide")
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// Adjust implements config.ProviderSettings. The section's paths become ordinary mounts
// and hidden files, so that the workspace checks and protects them like any others.
func (s *settings) Adjust(loaded *config.Loaded) config.Config {
	// The configured limits carry over only where this host can enforce them.
	limits := loaded.Sandbox.Limits
	limits.Memory.Required = false
	limits.CPUs.Required = false
	limits.Pids.Required = false
	c := loaded.WithProviderValues(config.ProviderValues{Limits: limits})
	c.Sandbox.Image = s.chooseImage(loaded)
	c.Sandbox.AllowHosts = slices.Concat(c.Sandbox.AllowHosts, s.allowHosts)
	c.Sandbox.Mounts = s.mounts(loaded)
	c.Sandbox.Hide = slices.Concat(c.Sandbox.Hide, s.hidePatterns(loaded))
	return c
}

// chooseImage returns "" for a sandbox of the host's own tools. Docker's image, from a file or a variable, counts only
// if this provider is standing in for Docker. A user who names this provider gets the host's tools despite it.
func (s *settings) chooseImage(loaded *config.Loaded) string {
	switch origin := loaded.Origin(dockerImageKey).Layer; {
	case origin == config.Flag:
		return loaded.Sandbox.Image
	case origin != config.Default && loaded.Provider == provider.Auto:
		return cmp.Or(s.image, loaded.Sandbox.Image)
	}
	return s.image
}

// mounts returns the user's mounts, followed by a mount for each allowed path outside the checkout.
// The first mount of a target counts, so a path in both lists is writable.
func (s *settings) mounts(loaded *config.Loaded) []provider.Mount {
	mounts := slices.Clone(loaded.Sandbox.Mounts)
	for i, written := range slices.Concat(s.allowWrite, s.allowRead) {
		path := locateSettingPath(loaded, written)
		isMounted := slices.ContainsFunc(mounts, func(m provider.Mount) bool { return m.Target == path.absolute })
		if path.inCheckout || isMounted {
			continue
		}
		mounts = append(mounts, provider.Mount{
			Source:     path.absolute,
			Target:     path.absolute,
			Writable:   i < len(s.allowWrite),
			AtHostPath: s.chooseImage(loaded) != "",
		})
	}
	return mounts
}

// hidePatterns returns a pattern for each denied path inside the checkout.
func (s *settings) hidePatterns(loaded *config.Loaded) []string {
	escaper := strings.NewReplacer(`\`, `\\`, "[", `\[`, "{", `\{`)
	var patterns []string
	for _, written := range s.denyRead {
		if path := locateSettingPath(loaded, written); path.inCheckout {
			patterns = append(patterns, "/"+escaper.Replace(path.relative))
		}
	}
	return patterns
}

// deniedOutsideCheckout returns the denied paths that the provider itself must hide, as absolute paths.
func (s *settings) deniedOutsideCheckout(loaded *config.Loaded) []string {
	var paths []string
	for _, written := range s.denyRead {
		if path := locateSettingPath(loaded, written); !path.inCheckout {
			paths = append(paths, path.absolute)
		}
	}
	return paths
}

// settingPath is a path from the settings, placed in relation to the checkout.
type settingPath struct {
	absolute   string
	inCheckout bool
	// relative is the path from the top of the checkout, if inCheckout is set.
	relative string
}

// locateSettingPath follows symbolic links in the path's directories, but not in its last element.
func locateSettingPath(loaded *config.Loaded, written string) settingPath {
	absolute := filepath.Clean(loaded.HostPath(written))
	if !filepath.IsAbs(absolute) {
		absolute = filepath.Join(loaded.Checkout(), absolute)
	}
	dir, err := fsutil.Resolve(filepath.Dir(absolute))
	if err != nil {
		dir = filepath.Dir(absolute)
	}
	relative, inCheckout := fsutil.Within(loaded.Checkout(), filepath.Join(dir, filepath.Base(absolute)))
	return settingPath{absolute: absolute, inCheckout: inCheckout, relative: relative}
}
