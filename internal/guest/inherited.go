//go:build linux

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/tunnel"
)

// variables is the whole environment of a command, as NAME=VALUE entries with distinct names.
type variables []string

func (v variables) index(name string) int {
	prefix := name + "="
	return slices.IndexFunc(v, func(entry string) bool { return strings.HasPrefix(entry, prefix) })
}

func (v variables) has(name string) bool { return v.index(name) >= 0 }

func (v variables) get(name string) string { return lookupEnv(v, name) }

func (v *variables) set(name, value string) {
	if i := v.index(name); i >= 0 {
		(*v)[i] = name + "=" + value
		return
	}
	*v = append(*v, name+"="+value)
}

func (v *variables) setDefault(name, value string) {
	if !v.has(name) {
		v.set(name, value)
	}
}

func (v *variables) unset(name string) {
	if i := v.index(name); i >= 0 {
		*v = slices.Delete(*v, i, i+1)
	}
}

// imageRoot is the directory below which the image's files are. Only tests use another than "/".
type imageRoot string

func (r imageRoot) path(elements ...string) string {
	return filepath.Join(string(r), filepath.Join(elements...))
}

func (r imageRoot) has(elements ...string) bool {
	_, err := os.Stat(r.path(elements...))
	return err == nil
}

// adaptEnv makes a command's environment describe the user's surroundings in terms that the image understands.
func adaptEnv(env variables, inherited *tunnel.Inherited) []string {
	if inherited == nil {
		return env
	}
	const root imageRoot = "/"
	substituteLocales(&env, inherited.Replaceable, root)
	if slices.Contains(inherited.Replaceable, "TERM") {
		substituteTerminal(&env, root)
	}
	setTimeZone(&env, inherited.TimeZone, root)
	setWorkerCounts(&env, sandboxCgroup)
	if user := env.get("USER"); user != "" {
		env.setDefault("LOGNAME", user)
	}
	return env
}
