//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// substituteTerminal replaces a TERM that the image has no terminfo entry for with the closest one that it has.
func substituteTerminal(env *variables, root imageRoot) {
	term := env.get("TERM")
	if slices.Contains([]string{"", "dumb", "unknown"}, term) {
		return
	}
	dirs := slices.DeleteFunc(terminfoDirs(*env), func(dir string) bool { return dir == "" || !root.has(dir) })
	substitutes := terminalSubstitutes(term)
	for _, name := range append([]string{term}, substitutes...) {
		if hasTerminfo(root, dirs, name) {
			env.set("TERM", name)
			return
		}
	}
	// The image has no entries at all. A program may still have some built in, or the user may install the basic ones.
	if !slices.Contains(substitutes, term) {
		env.set("TERM", substitutes[0])
	}
}

// terminalSubstitutes returns the widely installed terminals that term is likely to be compatible with, best first.
func terminalSubstitutes(term string) []string {
	general := []string{"xterm-256color", "xterm", "vt100"}
	switch {
	case strings.HasPrefix(term, "tmux"), strings.HasPrefix(term, "screen"):
		return append([]string{"screen-256color", "screen"}, general...)
	case strings.HasPrefix(term, "linux"):
		return []string{"linux", "vt100"}
	case strings.HasPrefix(term, "vt") && !strings.HasPrefix(term, "vte"):
		return []string{"vt100"}
	}
	return general
}

// terminfoDirs returns the directories that ncurses searches on the common distributions.
func terminfoDirs(env variables) []string {
	return slices.Concat(
		[]string{env.get("TERMINFO"), filepath.Join(env.get("HOME"), ".terminfo")},
		filepath.SplitList(env.get("TERMINFO_DIRS")),
		[]string{"/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo", "/usr/lib/terminfo"},
	)
}

// hasTerminfo looks in the subdirectory for the name's first letter, which is also spelled in hexadecimal.
func hasTerminfo(root imageRoot, dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return root.has(dir, name[:1], name) || root.has(dir, fmt.Sprintf("%02x", name[0]), name)
	})
}
