//go:build linux

package main

import (
	"os"
	"slices"
	"strings"

	"parallel-cc/internal/tunnel"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// commandEnv returns the whole environment of a command, as tunnel.Exec describes it.
func commandEnv(spec tunnel.Exec, imageEnv []string) []string {
	env := mergeEnv(
		[]string{"PATH=" + defaultPath},
		tunnel.Convert[string](spec.DefaultEnv),
		imageEnv,
		readEnvFile(string(spec.EnvFile)),
		tunnel.Convert[string](spec.Env),
	)
	if spec.PathPrefix == "" {
		return env
	}
	path := string(spec.PathPrefix) + ":" + lookupEnv(env, "PATH")
	return mergeEnv(env, []string{"PATH=" + path})
}

// readEnvFile returns the NUL-terminated entries of a file, or none if the file cannot be read.
func readEnvFile(path string) []string {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == 0 })
}

// mergeEnv joins lists of NAME=VALUE. A later entry takes the place of an earlier one with the
// same name. The time is linear in the number of entries, of which there may be tens of thousands.
func mergeEnv(lists ...[]string) []string {
	entries := slices.Concat(lists...)
	merged := make([]string, 0, len(entries))
	indexOf := make(map[string]int, len(entries))
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		if i, seen := indexOf[name]; seen {
			merged[i] = entry
			continue
		}
		indexOf[name] = len(merged)
		merged = append(merged, entry)
	}
	return merged
}

// lookupEnv returns the value of a variable in env, or "" if it is not set.
func lookupEnv(env []string, name string) string {
	prefix := name + "="
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, prefix); ok {
			return value
		}
	}
	return ""
}
