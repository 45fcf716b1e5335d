//go:build linux

package main

import (
	"slices"
	"strings"
)

// mergeEnv joins lists of NAME=VALUE. A later entry replaces an earlier one.
func mergeEnv(lists ...[]string) []string {
	var merged []string
	position := map[string]int{}
	for _, entry := range slices.Concat(lists...) {
		name, _, _ := strings.Cut(entry, "=")
		if i, seen := position[name]; seen {
			merged[i] = entry
			continue
		}
		position[name] = len(merged)
		merged = append(merged, entry)
	}
	return merged
}

func lookupEnv(env []string, name string) string {
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
