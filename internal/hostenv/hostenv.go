// Package hostenv holds the host's environment variables as a value, so that
// code which needs them takes them as an argument and tests can supply their own.
package hostenv

import (
	"runtime"
	"slices"
	"strings"
)

// Env is a read-only set of environment variables. The zero value is empty.
type Env struct {
	entries []string
	values  map[string]string
}

// New returns the variables in entries, each of the form NAME=VALUE, as os.Environ gives them.
// If a name is repeated, the first value counts, as it does for os.Getenv.
func New(entries []string) Env {
	env := Env{entries: slices.Clone(entries), values: make(map[string]string, len(entries))}
	for _, entry := range slices.Backward(entries) {
		name, value, ok := strings.Cut(entry, "=")
		if ok {
			env.values[key(name)] = value
		}
	}
	return env
}

// key folds the letter case of a name on Windows, where names are not case-sensitive.
func key(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// Lookup returns the value of a variable, and whether the variable is set.
func (e Env) Lookup(name string) (string, bool) {
	value, ok := e.values[key(name)]
	return value, ok
}

// Get returns the value of a variable, or "" if the variable is not set.
func (e Env) Get(name string) string { return e.values[key(name)] }

// Select returns the NAME=VALUE entries whose names keep accepts, in their original order.
func (e Env) Select(keep func(name string) bool) []string {
	var selected []string
	for _, entry := range e.entries {
		if keep(Name(entry)) {
			selected = append(selected, entry)
		}
	}
	return selected
}

// Name returns the NAME of a NAME=VALUE entry.
func Name(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// LookupLast returns the value of a variable in the entries for a command, where the last entry of a name counts.
func LookupLast(entries []string, name string) (string, bool) {
	for _, entry := range slices.Backward(entries) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value, true
		}
	}
	return "", false
}

// HomeVariable returns the name of the variable that holds the user's home directory on this operating system.
func HomeVariable() string {
	if runtime.GOOS == "windows" {
		return "USERPROFILE"
	}
	return "HOME"
}
