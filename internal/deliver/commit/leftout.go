package commit

import (
	"maps"
	"slices"
)

// Reason is why a change is not committed.
type Reason int

// The reasons, in the order in which they are reported.
const (
	// Uncommitted changes are the user's own.
	Uncommitted Reason = iota + 1
	// UncommittedFiltered files may be the user's changes: without the filter, nothing can tell.
	UncommittedFiltered
	Secret
	Ignored
	Repository
	InSubmodule
	// Filtered and Overlapping files have changes of the run's, which the branch therefore lacks.
	Filtered
	Overlapping
)

// String completes "not committed, as".
func (r Reason) String() string {
	return map[Reason]string{ //nolint:gosec // these are messages about secrets, and hold none
		Uncommitted:         "your own uncommitted changes, which --include-uncommitted would add",
		UncommittedFiltered: "files that the run did not change, and that need a git filter of yours",
		Secret:              "secrets or hidden files",
		Ignored:             "files that git ignored at the start",
		Repository:          "nested repositories",
		InSubmodule:         "changes inside submodules",
		Filtered:            "files that need a git filter of yours, which cannot run in the sandbox",
		Overlapping:         "files in which the run's changes overlap your own uncommitted ones",
	}[r]
}

// LeftOut holds the paths whose changes are not on the branch.
type LeftOut map[string]Reason

// Reasons returns those that apply to some path.
func (l LeftOut) Reasons() []Reason { return slices.Compact(slices.Sorted(maps.Values(l))) }

// Paths returns, sorted, those that are left out for one of the reasons.
func (l LeftOut) Paths(reasons ...Reason) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l)), func(path string) bool { return !slices.Contains(reasons, l[path]) })
}
