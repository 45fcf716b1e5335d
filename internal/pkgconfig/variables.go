package pkgconfig

import (
	"cmp"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/secret"
)

// Variables are registry settings in the form of environment variables, with no credentials.
type Variables struct {
	// Entries are the NAME=VALUE entries for a sandbox.
	Entries []string
	// WithoutLogin names the variables from whose URLs a user name or a password was removed.
	WithoutLogin []string
	// LeftOut names the variables that were left out, because a URL seems to hold a token in its path or its query.
	LeftOut []string
}

// GoPrivacyVariables returns the settings that keep the names of private Go modules from the public proxy and checksum
// database. They name no server.
func GoPrivacyVariables(env hostenv.Env, checkout string) Variables {
	return host{env: env, checkout: checkout}.goVariables("GOPRIVATE", "GONOPROXY", "GONOSUMDB")
}

// GoVariables returns all the settings that say where Go downloads modules from.
func GoVariables(env hostenv.Env, checkout string) Variables {
	return host{env: env, checkout: checkout}.goVariables(
		"GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOPROXY", "GOSUMDB", "GOINSECURE", "GOVCS")
}

// goVariables takes each value from the environment, or else from the file that `go env -w` writes.
func (h host) goVariables(names ...string) Variables {
	file := cmp.Or(h.env.Get("GOENV"), filepath.Join(h.systemConfigDir(), "go", "env"))
	written := parseLines(h.readOwn(file), "=")
	var variables Variables
	for _, name := range names {
		variables.add(name, cmp.Or(h.env.Get(name), written.get(name)))
	}
	return variables
}

// PythonVariables returns the settings that say where pip and uv download packages from.
func PythonVariables(env hostenv.Env, checkout string) Variables {
	h := host{env: env, checkout: checkout}
	var files settings
	for _, file := range h.pipFiles() {
		files = append(files, parsePipConfig(h.readOwn(file))...)
	}
	var variables Variables
	for _, key := range []string{"index-url", "extra-index-url", "trusted-host"} {
		name := "PIP_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
		variables.add(name, cmp.Or(env.Get(name), files.get("install."+key), files.get("global."+key)))
	}
	for _, name := range []string{
		"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_INDEX_STRATEGY", "UV_INSECURE_HOST",
	} {
		variables.add(name, env.Get(name))
	}
	return variables
}

// pipFiles returns the user's files for pip. A later one overrides an earlier one.
func (h host) pipFiles() []string {
	name := "pip.conf"
	if runtime.GOOS == "windows" {
		name = "pip.ini"
	}
	return []string{
		filepath.Join(h.home(), ".pip", name),
		filepath.Join(h.xdgConfigDir(), "pip", name),
		filepath.Join(h.systemConfigDir(), "pip", name),
		h.env.Get("PIP_CONFIG_FILE"),
	}
}

// parsePipConfig returns settings with keys of the form SECTION.KEY. An indented line continues the value before it.
func parsePipConfig(text string) settings {
	var parsed settings
	section := ""
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		separator := strings.IndexAny(trimmed, "=:")
		switch {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case trimmed[0] == '[':
			section = strings.Trim(trimmed, "[]")
		case line[0] != trimmed[0] && len(parsed) > 0:
			last := &parsed[len(parsed)-1]
			last.value = strings.TrimSpace(last.value + " " + trimmed)
		case separator > 0:
			key := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(trimmed[:separator])), "_", "-")
			parsed = append(parsed, setting{key: section + "." + key, value: strings.TrimSpace(trimmed[separator+1:])})
		}
	}
	return parsed
}

// add adds a variable, whose value may be a list of URLs, unless that value is empty.
func (v *Variables) add(name, value string) {
	if value == "" {
		return
	}
	clean := removeLogins(value)
	if mayHoldToken(clean) {
		v.LeftOut = append(v.LeftOut, name)
		return
	}
	if clean != value {
		v.WithoutLogin = append(v.WithoutLogin, name)
	}
	v.Entries = append(v.Entries, name+"="+clean)
}

// removeLogins removes the user name and the password from each URL. Go accepts a URL without a scheme.
func removeLogins(list string) string {
	withScheme := regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(list, "://")
	return regexp.MustCompile(`^[^/\s]*@`).ReplaceAllString(withScheme, "")
}

// mayHoldToken reports whether a list of URLs has a query, the rest of a malformed login, or a random path element.
func mayHoldToken(list string) bool {
	isURL := strings.Contains(list, "://")
	if strings.Contains(list, "@") || (isURL && strings.Contains(list, "?")) {
		return true
	}
	for _, match := range regexp.MustCompile(`://[^/\s,|]*/([^\s,|]*)`).FindAllStringSubmatch(list, -1) {
		isRandom := func(element string) bool { return secret.IsVariable("", element) }
		if slices.ContainsFunc(strings.Split(match[1], "/"), isRandom) {
			return true
		}
	}
	return false
}
