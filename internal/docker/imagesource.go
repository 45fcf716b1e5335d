package docker

import (
	"context"
	"io"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/factory"
)

// imageSource implements provider.ImageSource.
type imageSource struct{ connector *connector }

func newImageSource(host factory.Host) provider.ImageSource {
	return imageSource{New(Options{Machine: machineOf(host), Log: host.Log}).connector}
}

// ImageID implements provider.ImageSource.
func (s imageSource) ImageID(ctx context.Context, name string) (id string, found bool, err error) {
	e, err := s.connector.connect(ctx)
	if err != nil {
		return "", false, err
	}
	info, found, err := e.images.find(ctx, name)
	return info.id, found, err
}

// Save implements provider.ImageSource. The request has no timeout, because a large image takes minutes.
func (s imageSource) Save(ctx context.Context, id string) (io.ReadCloser, error) {
	e, err := s.connector.connect(ctx)
	if err != nil {
		return nil, err
	}
	return e.api.sdk.ImageSave(ctx, []string{id})
}

// Close implements provider.ImageSource.
func (s imageSource) Close() error { return s.connector.close() }
