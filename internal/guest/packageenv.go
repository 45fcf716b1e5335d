//go:build linux

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"parallel-cc/internal/tunnel"
)

// packageEnvFile, in the home directory, holds the changes of a packageEnv, so that they survive a restart.
const packageEnvFile = ".parallel-cc/packages.env"

// packageEnv holds the changes that a PackageSetup has made to the image's variables.
type packageEnv struct {
	// changes are NAME=VALUE entries. A bare NAME removes the variable. The pointer is nil until they are known.
	changes atomic.Pointer[[]string]
}

// withImageEnvFile returns init's variables, after those of tunnel.ImageEnvFile if the sandbox has that file.
func withImageEnvFile(initEnv []string) []string {
	fromFile := readEnvFile(tunnel.ImageEnvFile)
	if len(fromFile) == 0 {
		return initEnv
	}
	return mergeEnv(fromFile, initEnv)
}

// setUp carries out a PackageSetup. Nothing in it can fail the run, because the command may need no package manager.
func (p *packageEnv) setUp(request tunnel.PackageSetup) {
	if string(request.Home) != os.Getenv("HOME") {
		return // This is not the sandbox that the host has planned.
	}
	setup := newPackageSetup(request, withImageEnvFile(os.Environ()))
	setup.run()
	setup.createFile(packageEnvFile, strings.Join(setup.changes, "\x00"))
	p.changes.Store(&setup.changes)
}

// applyTo returns the image's variables with the changes applied, for the command of spec.
func (p *packageEnv) applyTo(imageEnv []string, spec tunnel.Exec) []string {
	if p.changes.Load() == nil {
		p.changes.CompareAndSwap(nil, new(readEnvFile(filepath.Join(os.Getenv("HOME"), packageEnvFile))))
	}
	userEnv := slices.Concat(readEnvFile(string(spec.EnvFile)), tunnel.Convert[string](spec.Env))
	return applyEnvChanges(withImageEnvFile(imageEnv), *p.changes.Load(), userEnv)
}

// applyEnvChanges leaves out the variables that the user sets. Otherwise a tool could see one setting twice.
func applyEnvChanges(imageEnv, changes, userEnv []string) []string {
	changed := settingNames(changes)
	chosen := settingNames(userEnv)
	env := slices.DeleteFunc(slices.Clone(imageEnv), func(entry string) bool { return changed[settingName(entry)] })
	for _, entry := range changes {
		if strings.Contains(entry, "=") && !chosen[settingName(entry)] {
			env = append(env, entry)
		}
	}
	return env
}

func settingNames(entries []string) map[string]bool {
	names := make(map[string]bool, len(entries))
	for _, entry := range entries {
		names[settingName(entry)] = true
	}
	return names
}

// settingName returns the name of an entry. npm, pnpm and Yarn ignore letter case, so their names are made lower-case.
func settingName(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	lower := strings.ToLower(name)
	for _, prefix := range []string{"npm_config_", "pnpm_config_", "yarn_"} {
		if strings.HasPrefix(lower, prefix) {
			return lower
		}
	}
	return name
}

// withNodePreload adds the script of tunnel.NodePreloadVariable, if there is one, to NODE_OPTIONS.
func withNodePreload(env []string) []string {
	script := lookupEnv(env, tunnel.NodePreloadVariable)
	if script == "" {
		return env
	}
	options := strings.TrimSpace(lookupEnv(env, "NODE_OPTIONS") + " --require " + strconv.Quote(script))
	return mergeEnv(env, []string{"NODE_OPTIONS=" + options})
}
