package provider

import (
	"context"
	"time"
)

// Features holds the optional parts of a provider. A field is nil if the provider lacks that part.
//
// Callers test these fields and never type-assert a Provider, so a wrapper around a provider keeps its features.
type Features struct {
	Detector        Detector
	Prefetcher      Prefetcher
	Pool            Pooler
	Releaser        Releaser
	ImageBuilder    ImageBuilder
	Volumes         VolumeProvider
	Locator         Locator
	ContextSwitcher ContextSwitcher
	Rechecker       Rechecker
	Resizer         Resizer
	Meter           Meter
	Hibernator      Hibernator
	Images          ImageStore
	ImageLister     ImageLister
	ImagePruner     ImagePruner
	Templates       TemplateResolver
	Networks        NetworkInspector
}

// Detector lets Auto choose a provider.
type Detector interface {
	// Suits reports whether the host is set up for the provider. It opens no connection.
	Suits() bool
}

// Prefetcher starts the queries that every Create needs, so that they overlap the caller's own preparation.
type Prefetcher interface {
	// Prefetch returns at once. The next Create uses the results, or returns the error.
	Prefetch(ctx context.Context, image string)
}

// Pooler lets a warm sandbox wait, unused, for a later run.
type Pooler interface {
	// IsCurrent reports whether Create would still give the same result for spec. It is false,
	// for example, once the image's name refers to a different image.
	IsCurrent(ctx context.Context, spec Spec, applied Applied) bool
	// Variables names the environment variables that a pool worker needs to reach this provider.
	Variables() []string
}

// Releaser lets a run return before its sandbox has been removed.
type Releaser interface {
	// Release ends every process of a sandbox, which is then gone within 2 seconds, whatever becomes of this process.
	// It does not wait for that. If it returns false, the sandbox needs Destroy.
	Release(id ID) bool
}

// ImageBuilder builds DefaultImage.
type ImageBuilder interface {
	// BuildImage returns the id of the new image.
	BuildImage(ctx context.Context, build Build) (string, error)
}

// VolumeProvider gives a sandbox a workspace volume; see Spec.WorkspaceVolume.
// The volume outlives the sandbox and the sandbox's owner, until Destroy.
type VolumeProvider interface {
	// RemoveKeepVolumes removes the sandbox as Destroy does, but keeps the workspace volume.
	RemoveKeepVolumes(ctx context.Context, id ID) error
	// PruneCaches removes the caches that the provider keeps for a Spec.Owner, except those in use.
	// It returns the names of the removed caches.
	PruneCaches(ctx context.Context, owner string) ([]string, error)
}

// Locator tells apart the several engines, clusters or services that a user may have for one provider.
type Locator interface {
	// Location identifies the configured engine, cluster or service, and holds no secret.
	// It is empty if that location cannot be reached.
	Location(ctx context.Context) string
}

// ContextSwitcher reaches locations other than the configured one. A provider that has it also has a Locator.
type ContextSwitcher interface {
	// At returns the provider for a result of Location, and the same value each time for the same location.
	// It returns the current provider for that provider's own location, and for an empty one.
	At(ctx context.Context, location string) Provider
}

// Rechecker is for a provider on which other people can undo a sandbox's confinement.
type Rechecker interface {
	// Recheck returns an error if no further command may run in the sandbox.
	Recheck(ctx context.Context, id ID) error
}

// Resizer changes the limits of an existing sandbox.
type Resizer interface {
	// Resize changes the limits that are Required. It also changes the size of the disk, unless disk is zero.
	Resize(ctx context.Context, id ID, limits Limits, disk int64) error
}

// Meter measures the resources that a sandbox uses.
type Meter interface {
	Measure(ctx context.Context, id ID) (Usage, error)
}

// Usage is a sandbox's current use of resources, with its limits. A limit of zero means no limit.
type Usage struct {
	Memory      int64 `json:"memoryBytes"`
	MemoryLimit int64 `json:"memoryLimit"`
	// CPU is a percentage, in which each fully busy CPU counts as 100.
	CPU       float64 `json:"cpuPercent"`
	CPULimit  float64 `json:"cpuLimit"`
	Pids      int64   `json:"pids"`
	PidsLimit int64   `json:"pidsLimit"`
}

// HibernateMethod is a way to hibernate a sandbox.
type HibernateMethod string

// The hibernation methods. Files survive all three. Processes survive Pause and Checkpoint.
const (
	Pause      HibernateMethod = "pause"
	Checkpoint HibernateMethod = "checkpoint"
	Stop       HibernateMethod = "stop"
)

// Hibernator suspends and resumes kept sandboxes.
type Hibernator interface {
	// Hibernate suspends the sandbox. If the method is not supported, it fails and changes nothing.
	// Stop first waits up to stopTimeout for the sandbox to end by itself.
	Hibernate(ctx context.Context, id ID, method HibernateMethod, stopTimeout time.Duration) error
	// Resume starts the sandbox from whatever state it is in, and reports whether its processes survived.
	Resume(ctx context.Context, id ID, from HibernateMethod) (preserved bool, err error)
}

// ImageStore makes images of sandboxes, and shares them through a registry.
// It changes and removes only images in TemplateRepository.
type ImageStore interface {
	// Changes lists the paths outside mounts that differ from the sandbox's image.
	Changes(ctx context.Context, id ID) (written, deleted []string, err error)
	// Commit makes an image of a sandbox that was created with Spec.Bare. The image carries note.
	Commit(ctx context.Context, id ID, image, note string) error
	RemoveImage(ctx context.Context, image string) error
	// Publish pushes a local image to a registry.
	Publish(ctx context.Context, image string, to Remote) error
	// Fetch pulls an image from a registry under the local name image, and returns the note given to Commit.
	Fetch(ctx context.Context, from Remote, image string) (note string, err error)
}

// TemplateResolver is for a provider that runs its own hosted templates instead of container images.
type TemplateResolver interface {
	// TemplateImage returns the Spec.Image for the user's template called name, or an error if the provider
	// cannot run that template. hostedName is the hosted template that the user's template names, if any.
	// captured is true if the user's template is an image made from a sandbox.
	TemplateImage(name, hostedName string, captured bool) (string, error)
}
