package gitconfig

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Sources returns the files that the settings came from, the files that they include, the user's global files, and the
// files of rules for the work tree at top. Any of them may be missing. It leaves out the system's file if that has no
// settings, because only git knows its path. It reports false if it cannot tell where one of the files is.
func (c Config) Sources(top string) ([]string, bool) {
	files := globalFiles()
	for _, setting := range c {
		if setting.Scope != "command" {
			files = append(files, setting.File)
		}
		if !setting.isInclude() {
			continue
		}
		included, isKnown := setting.includedFile()
		if !isKnown {
			return nil, false
		}
		files = append(files, included)
	}
	for _, rules := range []RuleFile{IgnoreFile(), AttributesFile()} {
		if setting := rules.find(c); setting.Value != "" {
			files = append(files, ruleFilePath(setting, top))
		}
	}
	isRelative := func(file string) bool { return !filepath.IsAbs(file) }
	return files, !slices.ContainsFunc(files, isRelative)
}

// globalFiles returns the files in which git looks for the user's settings.
func globalFiles() []string {
	if chosen := os.Getenv("GIT_CONFIG_GLOBAL"); chosen != "" {
		return []string{chosen}
	}
	home := os.Getenv("HOME")
	configHome := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config")
	return []string{home + "/.gitconfig", configHome + "/git/config"}
}

func (s Setting) isInclude() bool {
	return s.Pattern() == "include.path" || s.Pattern() == "includeif.*.path"
}

// includedFile does not clean the path, because a ".." may follow a symbolic link.
func (s Setting) includedFile() (file string, isKnown bool) {
	switch {
	case filepath.IsAbs(s.Value):
		return s.Value, true
	case strings.HasPrefix(s.Value, "~/"):
		return os.Getenv("HOME") + s.Value[1:], true
	case strings.IndexAny(s.Value, "~%:") == 0:
		return "", false // These start the forms ~USER, %(prefix) and :(optional).
	}
	dir, _ := filepath.Split(s.File)
	return dir + s.Value, true
}
