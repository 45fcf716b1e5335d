package docker

import (
	"context"
	"slices"

	"github.com/docker/docker/api/types/image"
)

// imageLister implements provider.ImageLister.
type imageLister struct{ connector *connector }

// ListImages returns the name and tag of each of the engine's images.
func (l imageLister) ListImages(ctx context.Context) ([]string, error) {
	e, err := l.connector.connect(ctx)
	if err != nil {
		return nil, err
	}
	var images []image.Summary
	err = e.api.call(ctx, func(ctx context.Context) (err error) {
		images, err = e.api.sdk.ImageList(ctx, image.ListOptions{})
		return err
	})
	var names []string
	for _, summary := range images {
		names = append(names, summary.RepoTags...)
	}
	slices.Sort(names)
	// Older engines give this name to an image that has none.
	return slices.DeleteFunc(names, func(name string) bool { return name == "<none>:<none>" }), err
}
