package provider

import "context"

// ImageLister is the feature of a provider that can tell which images it has without a download.
type ImageLister interface {
	// ListImages returns the name and tag of each image.
	ListImages(ctx context.Context) ([]string, error)
}
