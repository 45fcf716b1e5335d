//go:build linux && (amd64 || arm64)

package rootfs

import (
	"fmt"
	"strings"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// request is an image that the user named, with the policy for pulling it.
type request struct {
	// text is the name as the user gave it.
	text string
	// key is the same for every spelling of the name.
	key string
	// named is nil if the name is an id.
	named reference.Named
	pull  provider.Pull
}

func parseRequest(text string, pull provider.Pull) (request, error) {
	if id, ok := parseID(text); ok {
		return request{text: text, key: id.String(), pull: pull}, nil
	}
	named, err := reference.ParseDockerRef(text)
	if err != nil {
		return request{}, hint.New(fmt.Sprintf("%q is not a valid image name", text),
			"use the form [REGISTRY/]REPOSITORY[:TAG], with the repository in lower case")
	}
	r := request{text: text, key: reference.FamiliarString(named), named: named, pull: pull}
	if r.isDefaultImage() && pull == provider.PullAlways {
		return request{}, hint.New("--pull always cannot be used with the default image, which is built locally",
			"rebuild it with `parallel-cc image build --pull --no-cache`")
	}
	return r, nil
}

// parseID accepts sha256:HEX, and the bare HEX that Podman gives.
func parseID(text string) (digest.Digest, bool) {
	id := digest.NewDigestFromEncoded(digest.SHA256, strings.TrimPrefix(text, "sha256:"))
	return id, id.Validate() == nil
}

func (r request) isDefaultImage() bool { return r.key == provider.DefaultImage }

// mustPull reports whether only the registry can say which image the name stands for.
func (r request) mustPull() bool { return r.pull == provider.PullAlways && r.checkPullable() == nil }

// checkPullable returns the error for a missing image, unless the image may be pulled.
func (r request) checkPullable() error {
	var remedy string
	switch {
	case r.named == nil:
		remedy = "an id cannot be pulled, so give the image's name, or start the container engine that has it"
	case r.isDefaultImage():
		remedy = "build it in a container engine with `parallel-cc image build`, or name another image with --image"
	case r.named.Name() == provider.TemplateRepository:
		remedy = "start the container engine that has it, or delete the template and capture or fetch it again"
	case r.pull == provider.PullNever:
		remedy = "pulling is set to never; use --pull missing"
	default:
		return nil
	}
	return hint.With(fmt.Errorf("%w: %s", ErrNotStored, r.text), remedy)
}
