//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// copyFromEngine unpacks the engine's image with the given id, and opens it.
func (s Store) copyFromEngine(ctx context.Context, r request, engineID digest.Digest) (openImage, error) {
	area, err := s.startUnpacking(ctx, r, engineID)
	if err != nil {
		return openImage{}, err
	}
	defer func() { _ = area.remove() }()
	// Another process may have unpacked the image while this one waited.
	opened, err := s.openFirst(ctx, s.idsFor(engineID))
	if !errors.Is(err, ErrNotStored) {
		return opened, err
	}

	s.Log.Infof("unpacking %s from the container engine", r.text)
	opened, err = s.saveAndUnpack(ctx, area, engineID)
	if err != nil {
		return openImage{}, err
	}
	if err := s.setName(ctx, nameRecord{Name: engineID.String(), ID: opened.id()}); err != nil {
		opened.lock.release()
		return openImage{}, err
	}
	return opened, nil
}

// saveAndUnpack first copies the engine's whole archive to a file, because the order of the layers is at its end.
func (s Store) saveAndUnpack(ctx context.Context, area workArea, engineID digest.Digest) (openImage, error) {
	file, err := fsutil.NewScratch(s.workDir())
	if err != nil {
		return openImage{}, err
	}
	defer file.Discard()
	size, err := s.save(ctx, engineID, file)
	if err != nil {
		return openImage{}, explainSaveError(err, engineID)
	}
	packed, err := readSavedImage(io.NewSectionReader(file, 0, size))
	if err != nil {
		return openImage{}, explainSaveError(err, engineID)
	}
	// The same image may have come from a registry, or from an engine that has another id for it.
	opened, err := s.openStored(ctx, packed.config.id)
	if !errors.Is(err, ErrNotStored) {
		return opened, err
	}
	return s.unpack(ctx, area, packed, "unpacking")
}

func (s Store) save(ctx context.Context, engineID digest.Digest, file io.Writer) (int64, error) {
	s.Log.Status("waiting for the container engine")
	defer s.Log.Status("")
	stream, err := openWatched(ctx, s.limits().engineStall, func(ctx context.Context) (io.ReadCloser, error) {
		return s.Engine.Save(ctx, engineID.String())
	})
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	out := io.MultiWriter(&byteBudget{limit: s.limits().size}, file, &progress{log: s.Log, verb: "copying"})
	return io.CopyBuffer(out, stream, make([]byte, chunkSize))
}

func explainSaveError(err error, engineID digest.Digest) error {
	if hint.Of(err) != "" {
		return err
	}
	return hint.With(fmt.Errorf("cannot copy it from the container engine: %w", err),
		"check that `docker save "+engineID.String()+" >/dev/null` works")
}
