package provider

import "context"

// ImageBuilder is a back end that can build the default image.
type ImageBuilder interface {
	// BuildImage returns the id of the image.
	BuildImage(ctx context.Context, build Build) (string, error)
}

// Build describes a build of the default image.
type Build struct {
	Tag string
	// Arguments are the Dockerfile's, as NAME=VALUE.
	Arguments []string
	Network   string
	NoCache   bool
	// Pull fetches the base image even if it is present.
	Pull bool
}

// FileKeeper is a back end whose sandboxes can have a workspace of their own.
// Those files outlive the sandbox and its owner, until Destroy.
type FileKeeper interface {
	// Vacate is Destroy that keeps the files.
	Vacate(ctx context.Context, id ID) error
	// PruneCaches removes, and names, the caches that the back end keeps for an
	// owner, but for those in use.
	PruneCaches(ctx context.Context, owner string) ([]string, error)
}
