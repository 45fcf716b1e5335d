//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"
)

const manifestTypes = "application/vnd.oci.image.index.v1+json, " +
	"application/vnd.oci.image.manifest.v1+json, " +
	"application/vnd.docker.distribution.manifest.list.v2+json, " +
	"application/vnd.docker.distribution.manifest.v2+json"

// manifest is an image's manifest, or an index of manifests, in the format of OCI or of Docker.
type manifest struct {
	SchemaVersion int          `json:"schemaVersion"`
	Config        descriptor   `json:"config"`
	Layers        []descriptor `json:"layers"`
	// Manifests is set only in an index.
	Manifests []descriptor `json:"manifests"`
}

// descriptor refers to a manifest or a blob in the same repository. Any URLs that it lists are ignored.
type descriptor struct {
	Digest   digest.Digest `json:"digest"`
	Size     int64         `json:"size"`
	Platform *platform     `json:"platform"`
}

// findManifest returns the manifest for this host's platform. All digests in it are valid.
func (r *repository) findManifest(ctx context.Context) (manifest, error) {
	var tag string
	var wanted digest.Digest
	switch named := r.named.(type) {
	case reference.Digested:
		wanted = named.Digest()
	case reference.Tagged:
		tag = named.Tag()
	}
	for range maxIndexDepth + 1 {
		found, err := r.fetchManifest(ctx, tag, wanted)
		if err != nil {
			return manifest{}, err
		}
		if len(found.Manifests) == 0 {
			return found, found.check()
		}
		if wanted, err = found.chooseForHost(); err != nil {
			return manifest{}, err
		}
	}
	return manifest{}, invalidImageError("its indexes are nested more than %d deep", maxIndexDepth)
}

// fetchManifest fetches and verifies the manifest with the wanted digest, or if that is empty, the one with the tag.
func (r *repository) fetchManifest(ctx context.Context, tag string, wanted digest.Digest) (manifest, error) {
	path := "manifests/" + tag
	if wanted != "" {
		path = "manifests/" + wanted.String()
	}
	var content []byte
	err := r.retry(ctx, func() error {
		response, err := r.get(ctx, path, http.Header{"Accept": {manifestTypes}})
		if err != nil {
			return err
		}
		defer response.Body.Close()
		content, err = io.ReadAll(io.LimitReader(response.Body, maxManifestSize+1))
		return err
	})
	if err != nil {
		return manifest{}, err
	}
	if len(content) > maxManifestSize {
		return manifest{}, tooLargeError("its manifest", maxManifestSize)
	}
	if wanted != "" && wanted.Algorithm().FromBytes(content) != wanted {
		return manifest{}, wrongContentError(wanted)
	}
	var found manifest
	if err := json.Unmarshal(content, &found); err != nil {
		return manifest{}, invalidImageError("its manifest cannot be read: %s", excerpt(err.Error()))
	}
	return found, nil
}

func (m manifest) check() error {
	if m.SchemaVersion != 2 {
		return invalidImageError("its manifest has the schema version %d, and only 2 is supported", m.SchemaVersion)
	}
	if len(m.Layers) > maxLayers {
		return limitError("it has %d layers, over the limit of %d", len(m.Layers), maxLayers)
	}
	for _, blob := range append([]descriptor{m.Config}, m.Layers...) {
		if err := checkDigest(blob.Digest); err != nil {
			return err
		}
		if blob.Size < 0 {
			return invalidImageError("its manifest gives %s a negative size", blob.Digest)
		}
	}
	return nil
}

// chooseForHost returns the entry of an index that suits this host best.
func (m manifest) chooseForHost() (digest.Digest, error) {
	best := slices.MaxFunc(m.Manifests, func(a, b descriptor) int { return a.suitability() - b.suitability() })
	if best.suitability() > 0 {
		return best.Digest, checkDigest(best.Digest)
	}
	var platforms []string
	for _, entry := range m.Manifests {
		// Build tools list their attestations under this system.
		if entry.Platform.OS != "unknown" {
			platforms = append(platforms, entry.Platform.String())
		}
	}
	slices.Sort(platforms)
	return "", wrongPlatformError(slices.Compact(platforms)...)
}

// suitability is 0 for an entry that cannot run on this host, and highest for one that runs on any of its processors.
func (d descriptor) suitability() int {
	switch {
	case d.Platform == nil:
		return 1
	case d.Platform.String() != hostPlatform:
		return 0
	case slices.Contains([]string{"", "v1", "v8"}, d.Platform.Variant):
		return 3
	}
	return 2
}
