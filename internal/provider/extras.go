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
