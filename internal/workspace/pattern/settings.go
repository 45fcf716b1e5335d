package pattern

import (
	"fmt"
	"slices"
)

// WithShowFlags returns the patterns from config files followed by those for the values of --show, all relative to the
// resolved directory top.
func WithShowFlags(top string, patterns, flags []string) ([]string, error) {
	values, err := ParseFlags(top, flags)
	if err != nil {
		return nil, fmt.Errorf("--show: %w", err)
	}
	patterns = slices.Clone(patterns)
	for _, value := range values {
		patterns = append(patterns, value.ShowPatterns()...)
	}
	return patterns, nil
}

// WithHideFlags is WithShowFlags for --hide. It also returns the values that match nothing, which may be typing errors.
func WithHideFlags(top string, patterns, flags []string) (all, unmatched []string, err error) {
	values, err := ParseFlags(top, flags)
	if err != nil {
		return nil, nil, fmt.Errorf("--hide: %w", err)
	}
	all = slices.Clone(patterns)
	for _, value := range values {
		all = append(all, value.HidePatterns()...)
	}
	return all, Unmatched(top, values), nil
}
