package config

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// gitBashRemedy is for paths inside that look like Windows paths.
const gitBashRemedy = "if Git Bash rewrote it, set MSYS_NO_PATHCONV=1"

func hasDrive(name string) bool {
	return len(name) >= 3 && name[1] == ':' && (name[2] == '/' || name[2] == '\\') && isName(name[:1])
}

func parseWorkdir(v value) (string, error) {
	if v.text == "" || hasDrive(v.text) {
		return "", invalid(v.text, "a directory inside the sandbox", "write it as /workspace/sub or sub; "+gitBashRemedy)
	}
	return v.text, nil
}

// addPattern keeps a flag's value apart from a file's pattern, since it may be a path from the working directory.
func addPattern(fields func(*Config) (patterns, typed *[]string)) func(*Config, value) error {
	return func(c *Config, v value) error {
		patterns, typed := fields(c)
		// `config set` also checks its values as flags, under the key's name.
		if v.origin.Layer == Flag && strings.HasPrefix(v.origin.Name, "--") {
			*typed = append(*typed, HostPath(v.text))
			return nil
		}
		pattern, err := parseGlob(v)
		*patterns = append(*patterns, pattern)
		return err
	}
}

// addMount lets a mount replace one that a lower layer has at its destination.
func addMount(c *Config, v value) error {
	m, err := parseMount(v)
	if err != nil {
		return err
	}
	c.Sandbox.Mounts = append(slices.DeleteFunc(c.Sandbox.Mounts, func(old provider.Mount) bool { return old.Target == m.Target }), m)
	return nil
}

// parseMount reads from the right, since only the source may hold a colon.
func parseMount(v value) (provider.Mount, error) {
	paths, m := v.text, provider.Mount{}
	if mode := strings.ToLower(paths[max(0, len(paths)-3):]); mode == ":ro" || mode == ":rw" {
		paths, m.Writable = paths[:len(paths)-3], mode == ":rw"
	}
	cut := strings.LastIndex(paths, ":")
	if cut <= 0 || !path.IsAbs(paths[cut+1:]) || (cut == 1 && runtime.GOOS == "windows") || strings.Contains(paths, ";") && hasDrive(paths[cut-1:]) {
		remedy := "write SRC:DST, SRC:DST:ro or SRC:DST:rw, where DST starts with /"
		if runtime.GOOS == "windows" {
			remedy += "; " + gitBashRemedy
		}
		return m, invalid(v.text, "a mount", remedy)
	}
	if m.Target = path.Clean(paths[cut+1:]); m.Target == "/" {
		return m, hint.New(fmt.Sprintf("%q would cover the whole image", v.text), "choose a destination below /")
	}
	m.Source = HostPath(paths[:cut])
	if v.origin.isFile() && !filepath.IsAbs(m.Source) {
		m.Source = filepath.Join(filepath.Dir(v.origin.Name), m.Source)
	}
	return m, nil
}

// HostPath expands a leading ~, which no shell does in a file or after "=".
// Under WSL it also turns a Windows path into the one that leads there.
func HostPath(name string) string {
	if rest, ok := strings.CutPrefix(name, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		if home, err := os.UserHomeDir(); err == nil {
			return home + rest
		}
	}
	if runtime.GOOS == "linux" && os.Getenv("WSL_DISTRO_NAME") != "" && hasDrive(name) {
		return path.Join("/mnt", strings.ToLower(name[:1]), strings.ReplaceAll(name[2:], `\`, "/"))
	}
	return name
}
