//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"errors"
	"io"

	"github.com/docker/go-units"
)

// pull asks the registry which image a name stands for, unpacks that image if the store lacks it, and opens it.
func (s Store) pull(ctx context.Context, r request) (openImage, error) {
	s.Log.Status("looking up " + r.text)
	defer s.Log.Status("")
	repo, err := s.connect(ctx, r.named)
	if err != nil {
		return openImage{}, err
	}
	defer repo.close()
	manifest, err := repo.findManifest(ctx)
	if err != nil {
		return openImage{}, err
	}
	opened, err := s.openStored(ctx, manifest.Config.Digest)
	if !errors.Is(err, ErrNotStored) {
		return opened, err
	}
	packed, err := repo.image(ctx, manifest)
	if err != nil {
		return openImage{}, err
	}
	return s.download(ctx, r, packed)
}

func (s Store) download(ctx context.Context, r request, packed packedImage) (openImage, error) {
	size, err := packed.size(s.limits().size)
	if err != nil {
		return openImage{}, err
	}
	area, err := s.startUnpacking(ctx, r, packed.config.id)
	if err != nil {
		return openImage{}, err
	}
	defer func() { _ = area.remove() }()
	// Another process may have unpacked the image while this one waited.
	opened, err := s.openStored(ctx, packed.config.id)
	if !errors.Is(err, ErrNotStored) {
		return opened, err
	}
	s.Log.Infof("pulling %s (%s)", r.text, units.HumanSize(float64(size)))
	return s.unpack(ctx, area, packed, "downloading")
}

// image fetches the configuration that a manifest names. Each layer is downloaded while it is read.
func (r *repository) image(ctx context.Context, m manifest) (packedImage, error) {
	if m.Config.Size > maxConfigSize {
		return packedImage{}, tooLargeError("its configuration", maxConfigSize)
	}
	blob := r.openBlob(ctx, m.Config)
	defer blob.Close()
	content, err := io.ReadAll(blob)
	if err != nil {
		return packedImage{}, err
	}
	config, err := parseConfig(content, len(m.Layers))
	if err != nil {
		return packedImage{}, err
	}
	packed := packedImage{config: config}
	for _, layer := range m.Layers {
		open := func(ctx context.Context) io.ReadCloser { return r.openBlob(ctx, layer) }
		packed.layers = append(packed.layers, packedLayer{size: layer.Size, open: open})
	}
	return packed, nil
}
