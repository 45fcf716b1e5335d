package workspace

import (
	"slices"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace/gitsync"
)

// InspectOptions says how a sandbox gets the checkout.
type InspectOptions struct {
	// Copy uploads the checkout through the tunnel instead of bind-mounting it.
	Copy bool
	// NoApply leaves the changes of a copy pending, for the user to review.
	NoApply bool
	Rules   Rules
	// HideSecrets hides secret files in a bind-mounted workspace. A copy always leaves them out.
	HideSecrets bool
	// Credentials are the resolved paths of host files that no mount may show.
	Credentials []string
	// Mounts are the user's own mounts.
	Mounts []provider.Mount
	// ReuseDir keeps the contents of the workspace's directory, because a warm sandbox has already mounted them.
	ReuseDir bool
	// GitIdentity is the author of commits made in the sandbox.
	GitIdentity gitsync.Identity
	// GuestPath is the path of the guest in the sandbox.
	GuestPath string
}

// Rules are the options that are stored, and apply for the whole life of the sandbox.
type Rules struct {
	// Hide, Show and Exclude are patterns in the syntax of .gitignore.
	Hide    []string `json:"hide,omitempty"`
	Show    []string `json:"show,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// EnvFiles are further secrets, relative to the checkout: the files given to --env-file, and the targets of
	// secrets that are symbolic links.
	EnvFiles []string `json:"envFiles,omitempty"`
	// StateDir is the resolved path of parallel-cc's state directory, which is hidden from the sandbox.
	StateDir string `json:"stateDir,omitempty"`
	// Audit means that the run is audited. Its copy also gets the installed dependencies, although git ignores them.
	Audit bool `json:"audit,omitempty"`
}

// sortedUnion returns a new slice with each string of a and b once.
func sortedUnion(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
