package provider

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/distribution/reference"
)

// DefaultImage is built on the host and never pulled, because anyone could publish an image of that name.
const DefaultImage = "claude-code:latest"

// IsDefaultImage reports whether name is any spelling of DefaultImage.
func IsDefaultImage(name string) bool {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return false
	}
	return reference.FamiliarString(reference.TagNameOnly(named)) == DefaultImage
}

// TemplateRepository holds the images of captured templates. Its host name can never be resolved,
// so no pull can put someone else's image into it.
const TemplateRepository = "parallel-cc.invalid/templates"

// IsTemplateImage reports whether an image is in TemplateRepository.
func IsTemplateImage(name string) bool { return strings.HasPrefix(name, TemplateRepository+":") }

// Pull says when to pull an image. The zero value means the same as PullMissing.
type Pull string

// The pull policies.
const (
	PullMissing Pull = "missing"
	PullAlways  Pull = "always"
	PullNever   Pull = "never"
)

// Build describes a build of DefaultImage.
type Build struct {
	Tag string
	// Arguments are the Dockerfile's build arguments, each as NAME=VALUE.
	Arguments []string
	Network   string
	NoCache   bool
	// Pull pulls the base image even if it is present.
	Pull bool
}

// Remote is an image in a registry.
type Remote struct {
	Image string
	// User and Password are empty to use the credentials that `docker login` stored.
	User, Password string
}

// The errors of ImageStore.Publish and ImageStore.Fetch that callers tell apart.
var (
	ErrUnreachable = errors.New("cannot reach the registry")
	ErrNotAllowed  = errors.New("the registry denied access")
	ErrNoImage     = errors.New("not found in the registry")
)

// ImageSource lets a provider that needs no engine take images from one that happens to be running.
type ImageSource interface {
	// ImageID returns the engine's id for an image, and whether the engine has it. It fails if no engine answers.
	ImageID(ctx context.Context, name string) (id string, found bool, err error)
	// Save streams the archive that `docker save` writes.
	Save(ctx context.Context, id string) (io.ReadCloser, error)
	Close() error
}

// ImagePruner is the feature of a provider that keeps images in the state directory.
type ImagePruner interface {
	// PruneImages removes the images that no sandbox uses, and returns them.
	PruneImages(ctx context.Context) ([]PrunedImage, error)
}

// PrunedImage is an image that has been removed.
type PrunedImage struct {
	ID    string   `json:"id"`
	Names []string `json:"names"`
	Size  int64    `json:"sizeBytes"`
}
