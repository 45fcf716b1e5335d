//go:build linux

package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	glibcLocaleDir = "/usr/lib/locale"
	portableUTF8   = "C.UTF-8"
)

// substituteLocales replaces each locale that the image lacks in the named variables. With even one such locale,
// glibc falls back to ASCII for everything, and bash and Perl print warnings.
func substituteLocales(env *variables, names []string, root imageRoot) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		isLocaleVariable := name == "LANG" || strings.HasPrefix(name, "LC_")
		return !isLocaleVariable || slices.Contains([]string{"", "C", "POSIX"}, env.get(name))
	})
	if len(names) == 0 || acceptsAnyLocale(root) {
		return
	}
	installed := installedLocales(*env, root)
	substitute := installed.utf8Substitute()
	for _, name := range names {
		locale := env.get(name)
		switch codeset := codesetOf(locale); {
		case installed.has(locale):
		case codeset != "" && codeset != "utf8":
			env.set(name, "C") // The terminal does not expect UTF-8.
		case substitute != "" || name == "LANG":
			env.set(name, cmp.Or(substitute, portableUTF8))
		default:
			// No name would work. Programs without glibc's locales still learn the encoding from LANG, which is the
			// one variable that bash does not warn about.
			env.unset(name)
			env.setDefault("LANG", portableUTF8)
		}
	}
}

// acceptsAnyLocale reports whether the image uses musl, which needs no data, and takes every name for UTF-8.
func acceptsAnyLocale(root imageRoot) bool {
	hasMusl := root.has("/lib/ld-musl-x86_64.so.1") || root.has("/lib/ld-musl-aarch64.so.1")
	return hasMusl && !root.has(glibcLocaleDir)
}

// localeSet holds the names of the locales that glibc can load.
type localeSet []string

func installedLocales(env variables, root imageRoot) localeSet {
	var names localeSet
	dirs := filepath.SplitList(env.get("LOCPATH"))
	if len(dirs) == 0 { // With LOCPATH, glibc ignores the archive.
		archive := cmp.Or(env.get("LOCALE_ARCHIVE"), glibcLocaleDir+"/locale-archive")
		names = archivedLocales(root.path(archive))
	}
	for _, dir := range append(dirs, glibcLocaleDir) {
		entries, _ := os.ReadDir(root.path(dir))
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (s localeSet) has(locale string) bool {
	return slices.Contains(s, locale) || slices.Contains(s, normalizeLocale(locale))
}

// utf8Substitute returns the most neutral locale that has UTF-8, or "" if there is none.
func (s localeSet) utf8Substitute() string {
	for _, locale := range slices.Concat([]string{portableUTF8, "en_US.UTF-8"}, slices.Sorted(slices.Values(s))) {
		if codesetOf(locale) == "utf8" && s.has(locale) {
			return locale
		}
	}
	return ""
}

// normalizeLocale spells the codeset of LANGUAGE[.CODESET][@MODIFIER] as glibc stores it: en_GB.UTF-8 is en_GB.utf8.
func normalizeLocale(locale string) string {
	name, modifier, hasModifier := strings.Cut(locale, "@")
	language, _, hasCodeset := strings.Cut(name, ".")
	if hasCodeset {
		name = language + "." + codesetOf(locale)
	}
	if hasModifier {
		return name + "@" + modifier
	}
	return name
}

// codesetOf returns the codeset of a locale in lower case and without punctuation, or "" if the name has none.
func codesetOf(locale string) string {
	name, _, _ := strings.Cut(locale, "@")
	_, codeset, _ := strings.Cut(name, ".")
	return strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(codeset))
}
