package config

import (
	"fmt"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
)

// checkUnknownKey returns an error if a key that no setting has may not appear in a file of the given layer.
//
// A project's file may have no such key. The TypeScript parallel-cc stored any key in the user's file, so there
// a key is refused only if it looks like a misspelt setting, or lies in a section that allows no unknown keys.
func (t *table) checkUnknownKey(key string, in Layer) error {
	section := ""
	parts := strings.Split(key, ".")
	for i, part := range parts {
		names := t.namesIn(section)
		if len(names) == 0 {
			return hint.New(strings.TrimSuffix(section, ".")+" is a setting, not a section",
				"see `parallel-cc config list`")
		}
		guess, isClose := nearest(part, names)
		if sameKey(guess, part) {
			section += guess + "."
			continue
		}
		if in == UserFile && !isClose && t.allowsUnknownKeys(section) {
			return nil
		}
		suggestion := t.keyEndingIn(parts[len(parts)-1])
		if suggestion == "" {
			suggestion = strings.Join(append([]string{section + guess}, parts[i+1:]...), ".")
		}
		return unknownKey(key, suggestion)
	}
	return hint.New(key+" is a section, not a value", "its keys are: "+strings.Join(t.namesIn(section), ", "))
}

func unknownKey(key, suggestion string) error {
	return hint.New(fmt.Sprintf("unknown key %q", key), fmt.Sprintf("did you mean %q?", suggestion))
}

// allowsUnknownKeys reports whether the user's file may hold unknown keys directly in section,
// which is empty or ends in a dot.
func (t *table) allowsUnknownKeys(section string) bool {
	for _, provider := range t.sections {
		if strings.HasPrefix(section, provider.keyPrefix()) {
			return provider.AllowUnknownKeys
		}
	}
	return section != "sandbox."
}

// namesIn returns the names of the settings and subsections directly in section, which is empty or ends in a dot.
func (t *table) namesIn(section string) []string {
	var names []string
	for _, s := range t.rows {
		rest, ok := strings.CutPrefix(s.Key, section)
		if !ok {
			continue
		}
		name, _, _ := strings.Cut(rest, ".")
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// keyEndingIn returns the key of the first setting that has name as its flag or as the last part of its key.
// It returns "" if there is no such setting.
func (t *table) keyEndingIn(name string) string {
	for _, s := range t.rows {
		if strings.HasSuffix("."+foldKey(s.Key), "."+foldKey(name)) || (s.Flag != "" && sameKey(s.Flag, name)) {
			return s.Key
		}
	}
	return ""
}
