package gitsync

import (
	"maps"
	"slices"
)

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// sortedUnion returns the keys that are in either map.
func sortedUnion[V any](a, b map[string]V) []string {
	return sortedSet(slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b))))
}

// sortedSet returns a sorted copy of items without duplicates.
func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
