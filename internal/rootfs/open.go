//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Source says where an image comes from.
type Source string

// The sources of an image.
const (
	SourceStore    Source = "store"
	SourceEngine   Source = "engine"
	SourceRegistry Source = "registry"
)

// Open returns an image, and first unpacks it if the store does not have it. A name stands for the engine's image of
// that name, or else for the image that it last stood for, or else for the registry's.
// Prune leaves the image alone until release is called or this process ends.
func (s Store) Open(ctx context.Context, name string, pull provider.Pull) (image Image, release func(), err error) {
	r, err := parseRequest(name, pull)
	if err != nil {
		return Image{}, nil, err
	}
	opened, err := s.open(ctx, r)
	if err != nil {
		return Image{}, nil, s.explain(ctx, r, err)
	}
	return opened.Image, opened.lock.release, nil
}

// OpenID is like Open for the ID of an Image. It looks only in the store.
func (s Store) OpenID(ctx context.Context, id string) (image Image, release func(), err error) {
	parsed, ok := parseID(id)
	if !ok {
		return Image{}, nil, fmt.Errorf("%q is not the id of an image", id)
	}
	if err := s.makePrivate(); err != nil {
		return Image{}, nil, err
	}
	opened, err := s.openStored(ctx, parsed)
	if err != nil {
		return Image{}, nil, err
	}
	return opened.Image, opened.lock.release, nil
}

// Find says where Open would take an image from, and describes the image if that is the store.
// It changes nothing, and does not contact a registry.
func (s Store) Find(ctx context.Context, name string, pull provider.Pull) (Image, Source, error) {
	r, err := parseRequest(name, pull)
	if err != nil {
		return Image{}, "", err
	}
	if r.mustPull() {
		return Image{}, SourceRegistry, nil
	}
	engineID, err := s.askEngine(ctx, r)
	if err != nil {
		return Image{}, "", err
	}
	for _, id := range s.candidates(r, engineID) {
		image, err := s.readImage(id)
		if err == nil {
			return image, SourceStore, nil
		}
		if !errors.Is(err, ErrNotStored) {
			return Image{}, "", err
		}
	}
	if engineID != "" {
		return Image{}, SourceEngine, nil
	}
	if err := r.checkPullable(); err != nil {
		return Image{}, "", err
	}
	return Image{}, SourceRegistry, nil
}

func (s Store) open(ctx context.Context, r request) (openImage, error) {
	if err := s.makePrivate(); err != nil {
		return openImage{}, err
	}
	engineID, err := s.askEngine(ctx, r)
	if err != nil {
		return openImage{}, err
	}
	opened, err := s.openOrUnpack(ctx, r, engineID)
	if err != nil {
		return openImage{}, err
	}
	if err := s.setName(ctx, nameRecord{Name: r.key, ID: opened.id(), EngineID: engineID}); err != nil {
		opened.lock.release()
		return openImage{}, err
	}
	return opened, nil
}

func (s Store) openOrUnpack(ctx context.Context, r request, engineID digest.Digest) (openImage, error) {
	if r.mustPull() {
		return s.pull(ctx, r)
	}
	opened, err := s.openFirst(ctx, s.candidates(r, engineID))
	if !errors.Is(err, ErrNotStored) {
		return opened, err
	}
	if engineID != "" {
		return s.copyFromEngine(ctx, r, engineID)
	}
	if err := r.checkPullable(); err != nil {
		return openImage{}, err
	}
	return s.pull(ctx, r)
}

// askEngine returns the engine's id for an image, or "" if no engine has the image.
func (s Store) askEngine(ctx context.Context, r request) (digest.Digest, error) {
	if s.Engine == nil {
		return "", nil
	}
	// The wait is not cut short, because a busy engine may have a newer image than the store has.
	notice := time.AfterFunc(s.limits().engineNotice, func() {
		s.Log.Infof("waiting for the container engine to say whether it has %s", r.text)
	})
	text, found, err := s.Engine.ImageID(ctx, r.text)
	notice.Stop()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		s.Log.Debugf("looking for %s without the container engine: %v", r.text, err)
		return "", nil
	}
	if !found {
		return "", nil
	}
	id, ok := parseID(text)
	if !ok {
		return "", fmt.Errorf("the container engine gave %.80q as the id of %s", text, r.text)
	}
	return id, nil
}

// candidates returns the ids under which the store may have the requested image, the best first.
func (s Store) candidates(r request, engineID digest.Digest) []digest.Digest {
	var ids []digest.Digest
	// What --pull always fetched stays in use until the engine's image of that name changes.
	if last, ok := s.readName(r.key); ok && (engineID == "" || engineID == last.EngineID) {
		ids = append(ids, last.ID)
	}
	if engineID != "" {
		return append(ids, s.idsFor(engineID)...)
	}
	if r.named == nil {
		return append(ids, digest.Digest(r.key))
	}
	return ids
}

// idsFor returns the ids that an engine's image may have in the store. With the containerd image store, an engine's id
// is the digest of a manifest or an index, and not of the configuration.
func (s Store) idsFor(engineID digest.Digest) []digest.Digest {
	if alias, ok := s.readName(engineID.String()); ok {
		return []digest.Digest{alias.ID}
	}
	return []digest.Digest{engineID}
}

func (s Store) openFirst(ctx context.Context, ids []digest.Digest) (openImage, error) {
	for _, id := range ids {
		opened, err := s.openStored(ctx, id)
		if !errors.Is(err, ErrNotStored) {
			return opened, err
		}
	}
	return openImage{}, ErrNotStored
}

// explain gives an error of Open the image's name, and a hint if its cause is the disk.
func (s Store) explain(ctx context.Context, r request, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if errors.Is(err, ErrNotStored) {
		return err
	}
	err = fmt.Errorf("image %s: %w", r.text, err)
	if fsutil.IsDiskFull(err) {
		return hint.With(err, "free some space on the disk that holds "+s.Dir+
			"; `parallel-cc sandbox prune` removes the images that no sandbox uses")
	}
	return err
}
