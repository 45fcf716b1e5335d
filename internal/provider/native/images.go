//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/rootfs"
)

// openImage is an unpacked image that cannot be pruned until release is called.
type openImage struct {
	rootfs.Image
	release func()
}

// close may be called on nil, which stands for a sandbox without an image.
func (i *openImage) close() {
	if i != nil {
		i.release()
	}
}

func (p *Provider) store() rootfs.Store {
	store := rootfs.Store{Dir: p.options.ImageDir, Env: p.options.Env, Log: p.options.Log}
	if engine := p.engineImages(); engine != nil {
		store.Engine = engine
	}
	return store
}

// openImageFor returns the image of a new sandbox, which it may have to download and unpack first. It returns nil for
// a sandbox of the host's tools.
func (p *Provider) openImageFor(ctx context.Context, spec provider.Spec, dir sandboxDir) (*openImage, error) {
	if spec.Image == "" {
		return nil, nil
	}
	if spec.ReuseVolume {
		// The image's name may mean something else by now, and a run's changes must not wait for a registry.
		if earlier, err := dir.loadRecord(); err == nil && earlier.Image != nil {
			if image, err := p.reopenImage(ctx, earlier); err == nil {
				return image, nil
			}
		}
	}
	image, release, err := p.store().Open(ctx, spec.Image, spec.Pull)
	if err != nil {
		return nil, err
	}
	return &openImage{Image: image, release: sync.OnceFunc(release)}, nil
}

// reopenImage returns the image of an existing sandbox, or nil if the sandbox has none.
func (p *Provider) reopenImage(ctx context.Context, r record) (*openImage, error) {
	if r.Image == nil {
		return nil, nil
	}
	image, release, err := p.store().OpenID(ctx, r.Image.ID)
	if errors.Is(err, rootfs.ErrNotStored) {
		return nil, hint.New("the sandbox's image has been deleted from "+p.options.ImageDir,
			"unpack it again with `parallel-cc sandbox-run --provider native --image IMAGE true`; its id must be "+
				r.Image.ID)
	}
	if err != nil {
		return nil, err
	}
	return &openImage{Image: image, release: sync.OnceFunc(release)}, nil
}

// chooseLayer reports whether a new sandbox gets a writable layer. If it cannot have one, the user is told why, once
// for each image.
func (p *Provider) chooseLayer(
	ctx context.Context, spec provider.Spec, bubblewrap string, dir sandboxDir, image rootfs.Image,
) (bool, error) {
	if spec.ReadOnly {
		return false, nil
	}
	support, err := p.findOverlaySupport(ctx, bubblewrap, dir)
	if err != nil {
		return false, err
	}
	if support.Obstacle == "" {
		return true, nil
	}
	report := p.options.Log.Debugf
	if os.Mkdir(image.DerivedPath("read-only-reported"), 0o700) == nil {
		report = p.options.Log.Infof
	}
	report("%s; for a writable layer, %s", support.consequence(), support.Remedy)
	return false, nil
}

// rootArgs returns the arguments that make an image the root of a sandbox, and none for a sandbox of the host's tools.
// The caller must hold the sandbox's lock.
func (p *Provider) rootArgs(r record, bwrap *process) ([]string, error) {
	if r.Image == nil {
		return nil, nil
	}
	tree := imageTree(bwrap.image.Root)
	if r.Image.HasLayer {
		return bwrap.dir.prepareLayer(tree, r.Image.MountPoints)
	}
	etc, err := ensureEtcCopy(bwrap.image.Image)
	if err != nil {
		p.options.Log.Debugf("cannot copy the image's /etc, so mounting each of its entries: %v", err)
	}
	return readOnlyRootArgs(tree, etc, r.Image.MountPoints)
}

// PruneImages implements provider.ImagePruner.
func (p *Provider) PruneImages(ctx context.Context) ([]provider.PrunedImage, error) {
	pruned, err := p.store().Prune(ctx, p.imagesInUse)
	var images []provider.PrunedImage
	for _, image := range pruned {
		names := append([]string{}, image.Names...)
		images = append(images, provider.PrunedImage{ID: image.ID, Names: names, Size: image.Size})
	}
	return images, err
}

// imagesInUse returns the id of each sandbox's image, whatever state the sandbox is in.
func (p *Provider) imagesInUse() ([]string, error) {
	entries, err := os.ReadDir(p.options.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []string
	for _, entry := range entries {
		dir, err := p.dirOf(provider.ID(entry.Name()))
		if err != nil {
			continue
		}
		r, err := dir.loadRecord()
		if err != nil && !errors.Is(err, provider.ErrNotFound) {
			return nil, fmt.Errorf("cannot tell which images are in use: %w", err)
		}
		if r.Image != nil {
			ids = append(ids, r.Image.ID)
		}
	}
	return ids, nil
}
