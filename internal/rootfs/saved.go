//go:build linux && (amd64 || arm64)

package rootfs

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
)

const (
	// maxSavedFiles leaves room for the several files that old engines save for each layer, and for other platforms.
	maxSavedFiles = 40 * maxLayers
	maxSavedName  = 255
)

// savedArchive is the output of `docker save`.
type savedArchive struct {
	files map[string]*io.SectionReader
	// links holds the target of each link. A layer that an image has twice is saved once, and linked to.
	links map[string]string
}

// savedManifest is an element of manifest.json, which every engine saves, whether or not it adds an OCI layout.
type savedManifest struct {
	Config string
	Layers []string
}

// readSavedImage returns the image for this host from the output of `docker save`.
func readSavedImage(content *io.SectionReader) (packedImage, error) {
	archive, err := indexSavedArchive(content)
	if err != nil {
		return packedImage{}, err
	}
	listing, err := archive.read("manifest.json", "its manifest", maxManifestSize)
	if err != nil {
		return packedImage{}, err
	}
	var manifests []savedManifest
	if err := json.Unmarshal(listing, &manifests); err != nil {
		return packedImage{}, fmt.Errorf("manifest.json: %w", err)
	}
	err = errors.New("the archive holds no image")
	for _, manifest := range manifests {
		var packed packedImage
		if packed, err = archive.image(manifest); err == nil {
			return packed, nil
		}
	}
	return packedImage{}, err
}

func indexSavedArchive(content *io.SectionReader) (savedArchive, error) {
	archive := savedArchive{files: map[string]*io.SectionReader{}, links: map[string]string{}}
	entries := tar.NewReader(content)
	for range maxSavedFiles {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return archive, nil
		}
		if err != nil {
			return savedArchive{}, err
		}
		if len(header.Name) > maxSavedName || len(header.Linkname) > maxSavedName {
			continue
		}
		name := path.Clean(header.Name)
		switch header.Typeflag {
		case tar.TypeReg:
			offset, err := content.Seek(0, io.SeekCurrent)
			if err != nil {
				return savedArchive{}, err
			}
			archive.files[name] = io.NewSectionReader(content, offset, header.Size)
		case tar.TypeSymlink:
			archive.links[name] = path.Join(path.Dir(name), header.Linkname) //nolint:gosec // It is only a map key.
		case tar.TypeLink:
			archive.links[name] = path.Clean(header.Linkname)
		}
	}
	return savedArchive{}, fmt.Errorf("the archive has more than %d files", maxSavedFiles)
}

func (a savedArchive) image(manifest savedManifest) (packedImage, error) {
	content, err := a.read(manifest.Config, "its configuration", maxConfigSize)
	if err != nil {
		return packedImage{}, err
	}
	config, err := parseConfig(content, len(manifest.Layers))
	if err != nil {
		return packedImage{}, err
	}
	packed := packedImage{config: config}
	for _, name := range manifest.Layers {
		file, err := a.open(name)
		if err != nil {
			return packedImage{}, err
		}
		open := func(context.Context) io.ReadCloser { return io.NopCloser(file) }
		packed.layers = append(packed.layers, packedLayer{size: file.Size(), open: open})
	}
	return packed, nil
}

// open returns a new reader for a file.
func (a savedArchive) open(name string) (*io.SectionReader, error) {
	name = path.Clean(name)
	if target, ok := a.links[name]; ok {
		name = target
	}
	file, ok := a.files[name]
	if !ok {
		return nil, fmt.Errorf("the archive lacks %.200q", name)
	}
	return io.NewSectionReader(file, 0, file.Size()), nil
}

func (a savedArchive) read(name, description string, limit int64) ([]byte, error) {
	file, err := a.open(name)
	if err != nil {
		return nil, err
	}
	if file.Size() > limit {
		return nil, tooLargeError(description, limit)
	}
	return io.ReadAll(file)
}
