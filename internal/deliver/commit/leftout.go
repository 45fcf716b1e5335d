package commit

import (
	"maps"
	"slices"
)

// Reason says why a change is not committed.
type Reason int

// The reasons for leaving a change out, in the order in which they are reported.
const (
	// noReason means that nothing is left out.
	noReason Reason = iota
	// Uncommitted means that the change is the user's own.
	Uncommitted
	// UncommittedFiltered means that the run did not change a file that needs one of the host's filters. Without the
	// filter, there is no way to tell whether the user has changed it.
	UncommittedFiltered
	// Secret means that the path or the content is that of a secret or hidden file.
	Secret
	// Ignored means that git ignored the path before the command ran.
	Ignored
	// Repository means that the path is part of a nested repository.
	Repository
	// InSubmodule means that the changes are inside a submodule.
	InSubmodule
	// Filtered means that the run changed a file that needs one of the host's filters. The branch lacks that change.
	Filtered
	// Overlapping means that the run's change cannot be separated from the user's. The branch lacks that change.
	Overlapping
)

// String returns a phrase that describes the files, for the message "not committed (...)".
func (r Reason) String() string {
	return map[Reason]string{ //nolint:gosec // These are messages about secrets, and contain none.
		Uncommitted:         "your own uncommitted changes; --include-uncommitted adds them",
		UncommittedFiltered: "files that the run did not change, and that need a git filter from the host",
		Secret:              "secrets or hidden files",
		Ignored:             "files that git ignored when the run started",
		Repository:          "nested git repositories",
		InSubmodule:         "changes inside submodules",
		Filtered:            "files that need a git filter from the host, which cannot run in the sandbox",
		Overlapping:         "files in which the run's changes overlap your uncommitted changes",
	}[r]
}

// LeftOut maps each path whose changes are not on the branch to the reason.
type LeftOut map[string]Reason

// Reasons returns the reasons that apply to at least one path, in the order in which they are reported.
func (l LeftOut) Reasons() []Reason { return slices.Compact(slices.Sorted(maps.Values(l))) }

// Paths returns the sorted paths that are left out for any of the given reasons.
func (l LeftOut) Paths(reasons ...Reason) []string {
	var paths []string
	for path, reason := range l {
		if slices.Contains(reasons, reason) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
