// Package pkgconfig reads the settings that the user has given to package managers on the host.
package pkgconfig

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/textfile"
)

// setting is one line of a file of settings.
type setting struct{ key, value string }

// settings are the lines of a file, in order.
type settings []setting

// get returns the last value of a key, or "" if there is none.
func (s settings) get(key string) string {
	value := ""
	for _, entry := range s {
		if entry.key == key {
			value = entry.value
		}
	}
	return value
}

// readText returns the text of a regular file, or "" if it cannot be read.
func readText(file string) string {
	if !fsutil.IsRegular(file) {
		return ""
	}
	text, err := textfile.ReadForeign(file)
	if err != nil {
		return ""
	}
	return text
}

// parseLines parses lines of KEY, a separator and VALUE, such as those of an .npmrc. It removes quotes and comments.
func parseLines(text, separator string) settings {
	var parsed settings
	for line := range strings.Lines(text) {
		key, value, found := strings.Cut(line, separator)
		key = unquote(key)
		if found && key != "" {
			parsed = append(parsed, setting{key: key, value: unquote(value)})
		}
	}
	return parsed
}

// unquote returns what is between the quotes of a text, or else what comes before its comment.
func unquote(text string) string {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		quoted, _, _ := strings.Cut(text[1:], text[:1])
		return quoted
	}
	if comment := strings.IndexAny(text, ";#"); comment >= 0 {
		text = text[:comment]
	}
	return strings.TrimSpace(text)
}

// host is the user's account on the host.
type host struct {
	env hostenv.Env
	// checkout is the directory that a sandbox can write.
	checkout string
}

func (h host) home() string { return h.env.Get(hostenv.HomeVariable()) }

// readOwn returns the text of one of the user's own files. It returns "" for a file in the checkout, which a cloned
// repository or a sandbox may have written.
func (h host) readOwn(file string) string {
	if !filepath.IsAbs(file) || !fsutil.IsRegular(file) {
		return ""
	}
	resolved, _ := fsutil.Resolve(file)
	for _, name := range []string{file, resolved} {
		if _, inside := fsutil.Within(h.checkout, name); inside {
			return ""
		}
	}
	return readText(file)
}

// npmVariable returns a variable of npm or pnpm, whose name may be in lower or upper case.
func (h host) npmVariable(name string) string {
	return cmp.Or(h.env.Get(name), h.env.Get(strings.ToUpper(name)))
}

// xdgConfigDir is where most tools keep their settings on Linux, and some on macOS.
func (h host) xdgConfigDir() string {
	return cmp.Or(h.env.Get("XDG_CONFIG_HOME"), filepath.Join(h.home(), ".config"))
}

// systemConfigDir is what os.UserConfigDir returns.
func (h host) systemConfigDir() string {
	switch runtime.GOOS {
	case "windows":
		return h.env.Get("AppData")
	case "darwin":
		return filepath.Join(h.home(), "Library", "Application Support")
	}
	return h.xdgConfigDir()
}
