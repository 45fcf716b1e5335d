// Package gitconfig holds a list of git settings, and knows what they mean for a sandbox: which settings may be shared
// with it, and which name a program that the host's git would run. It does not run git.
package gitconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Setting is one value in git's configuration.
type Setting struct {
	// Key is spelled as git lists it, with the section and the name in lower case.
	Key   string
	Value string
	// Scope and File say where the setting was read, as in "global" and the path of that file.
	Scope, File string
}

// SplitKey returns the parts of a key. The subsection may be empty, or contain dots.
func SplitKey(key string) (section, subsection, name string) {
	section, rest, _ := strings.Cut(key, ".")
	dot := strings.LastIndex(rest, ".")
	if dot < 0 {
		return section, "", rest
	}
	return section, rest[:dot], rest[dot+1:]
}

// Section returns the first part of the key.
func (s Setting) Section() string {
	section, _, _ := SplitKey(s.Key)
	return section
}

// Pattern returns the key with * in place of its subsection, as in "remote.*.url".
func (s Setting) Pattern() string {
	section, subsection, name := SplitKey(s.Key)
	if subsection == "" {
		return section + "." + name
	}
	return section + ".*." + name
}

// IsFromRepository reports whether the setting comes from the repository, rather than from the user or the system.
func (s Setting) IsFromRepository() bool { return s.Scope == "local" || s.Scope == "worktree" }

// Config is a list of settings in the order in which git reads them.
type Config []Setting

// ParseListing parses the output of `git config --list -z --show-scope --show-origin`.
func ParseListing(output string) Config {
	var config Config
	for fields := strings.Split(output, "\x00"); len(fields) >= 3; fields = fields[3:] {
		key, value, hasValue := strings.Cut(fields[2], "\n")
		if !hasValue {
			value = "true"
		}
		file := strings.TrimPrefix(fields[1], "file:")
		config = append(config, Setting{Key: key, Value: value, Scope: fields[0], File: file})
	}
	return config
}

// Get returns the value of key that takes effect, which is the last one, or "".
func (c Config) Get(key string) string {
	for _, setting := range slices.Backward(c) {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

// Values returns all values of key.
func (c Config) Values(key string) []string {
	var values []string
	for _, setting := range c {
		if setting.Key == key {
			values = append(values, setting.Value)
		}
	}
	return values
}

// IsTrue reports whether key is set to one of git's words for true.
func (c Config) IsTrue(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(c.Get(key)))
}

// Without returns a copy of c without the settings for which drop returns true.
func (c Config) Without(drop func(Setting) bool) Config {
	return slices.DeleteFunc(slices.Clone(c), drop)
}

// String returns the settings as the text of a config file.
func (c Config) String() string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var file strings.Builder
	previousHeader := ""
	for _, setting := range c {
		header, subsection, name := SplitKey(setting.Key)
		if subsection != "" {
			header += ` "` + escape.Replace(subsection) + `"`
		}
		if header != previousHeader {
			fmt.Fprintf(&file, "[%s]\n", header)
			previousHeader = header
		}
		fmt.Fprintf(&file, "\t%s = \"%s\"\n", name, escape.Replace(setting.Value))
	}
	return file.String()
}

// UsesSHA256 reports whether the repository names its objects with SHA-256.
func (c Config) UsesSHA256() bool { return c.Get("extensions.objectformat") == "sha256" }

// IsPartialClone reports whether the repository may lack objects that a remote has promised to supply.
func (c Config) IsPartialClone() bool {
	return slices.ContainsFunc(c, func(s Setting) bool {
		return s.Key == "extensions.partialclone" || strings.HasSuffix(s.Key, ".promisor")
	})
}

// FormatSettings returns the settings that another repository needs in order to use this one's objects.
func (c Config) FormatSettings() Config {
	if c.UsesSHA256() {
		return SHA256Format()
	}
	return Config{{Key: "core.repositoryformatversion", Value: "0"}}
}

// SHA256Format returns the settings of a repository that names its objects with SHA-256.
func SHA256Format() Config {
	return Config{
		{Key: "core.repositoryformatversion", Value: "1"},
		{Key: "extensions.objectformat", Value: "sha256"},
	}
}

// ExpandHome replaces a leading "~/" with the user's home directory.
func ExpandHome(path string) string {
	rest, isInHome := strings.CutPrefix(path, "~/")
	if !isInHome {
		return path
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(home, rest)
}

// ResolvePath returns the absolute form of a path from a setting, which may be relative to dir or to the home
// directory. It does not resolve symbolic links.
func ResolvePath(dir, path string) string {
	path = ExpandHome(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// hasWord reports whether word is in a list that is separated by white space.
func hasWord(list, word string) bool { return slices.Contains(strings.Fields(list), word) }
