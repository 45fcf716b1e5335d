package provider

import (
	"context"
	"errors"
	"strings"
	"time"
)

// Candidate is a back end that Auto may choose.
type Candidate interface {
	// Suits reports whether this machine is set up for it. It connects to nothing.
	Suits() bool
}

// Primer is a back end with questions to ask before it creates, whatever the checkout.
type Primer interface {
	// Prime returns at once. The next Create takes the answers, or reports the failure.
	Prime(ctx context.Context, image string)
}

// Warmer is a back end on which a sandbox can wait, unused, for a run.
type Warmer interface {
	// IsCurrent reports whether Create would still make of a spec what it did.
	IsCurrent(ctx context.Context, spec Spec, applied Applied) bool
}

// Biller is a back end whose sandboxes cost money for as long as they run.
type Biller interface {
	// HourlyRate is in US dollars.
	HourlyRate() float64
}

// BranchNamer is a back end whose users' scripts expect automatic branches to have its own prefix.
type BranchNamer interface{ BranchPrefix() string }

// ImageBuilder is a back end that can build the default image.
type ImageBuilder interface {
	// BuildImage returns the id of the image.
	BuildImage(ctx context.Context, build Build) (string, error)
}

// Build describes a build of the default image.
type Build struct {
	Tag string
	// Arguments are the Dockerfile's, as NAME=VALUE.
	Arguments []string
	Network   string
	NoCache   bool
	// Pull fetches the base image even if it is present.
	Pull bool
}

// FileKeeper is a back end whose sandboxes can have a workspace of their own.
// Those files outlive the sandbox and its owner, until Destroy.
type FileKeeper interface {
	// Vacate is Destroy that keeps the files.
	Vacate(ctx context.Context, id ID) error
	// PruneCaches removes, and names, the caches that the back end keeps for an
	// owner, but for those in use.
	PruneCaches(ctx context.Context, owner string) ([]string, error)
}

// Locator is a back end of which a user may have several, such as engines.
type Locator interface {
	// Location names this one, without any secret. It is empty if that cannot be reached.
	Location(ctx context.Context) string
}

// Traveller is a Locator that can reach any Location, and not only the one that is configured now.
type Traveller interface {
	// At returns the same value for the same location, and itself for its own or for none.
	At(ctx context.Context, location string) Provider
}

// Lingerer is a back end whose sandboxes keep their files only for a while, once nobody is in touch.
type Lingerer interface{ Grace() time.Duration }

// Rechecker is a back end on which others can undo a sandbox's confinement.
type Rechecker interface {
	// Recheck returns why no further command may run in a sandbox, if there is a reason.
	Recheck(ctx context.Context, id ID) error
}

// Leased is a stream of Dial over a network, where the end of the other side may never arrive.
type Leased interface {
	// Silence is how long either side may go without hearing from the other.
	Silence() time.Duration
}

// Suspendable is a Leased stream whose sandbox may have a reason to be silent.
type Suspendable interface {
	Leased
	// IsSuspended reports whether the sandbox cannot answer now, as when it is paused.
	IsSuspended(ctx context.Context) bool
}

// Visitor is a back end that obeys Spec.Container. It never stops or removes one.
type Visitor interface{ CanVisit() }

// Resizer is a back end that can change the limits of a sandbox that exists.
type Resizer interface {
	// Resize changes those that are Required, and the size of the disk unless that is zero.
	Resize(ctx context.Context, id ID, limits Limits, disk int64) error
}

// Meter is a back end that knows what a sandbox uses.
type Meter interface {
	Measure(ctx context.Context, id ID) (Usage, error)
}

// Usage is what a sandbox uses now, and may use. A limit of zero is none.
type Usage struct {
	Memory      int64 `json:"memoryBytes"`
	MemoryLimit int64 `json:"memoryLimit"`
	// CPU is 100 for each one that is busy.
	CPU       float64 `json:"cpuPercent"`
	CPULimit  float64 `json:"cpuLimit"`
	Pids      int64   `json:"pids"`
	PidsLimit int64   `json:"pidsLimit"`
}

// Sleep is a way to hibernate.
type Sleep string

// The ways. Files survive each, and processes all but Stop.
const (
	Pause      Sleep = "pause"
	Checkpoint Sleep = "checkpoint"
	Stop       Sleep = "stop"
)

// Sleeper is a back end whose kept sandboxes can hibernate.
type Sleeper interface {
	// Hibernate fails, and changes nothing, for a way that the engine cannot take.
	// Stop first gives the sandbox patience to end by itself.
	Hibernate(ctx context.Context, id ID, how Sleep, patience time.Duration) error
	// Resume starts a sandbox however it stands, and reports whether it kept its processes.
	Resume(ctx context.Context, id ID, from Sleep) (preserved bool, err error)
}

// Archivist is a back end that can make images of sandboxes, and share them.
// It changes and removes only images in TemplateRepository.
type Archivist interface {
	// Changes lists the paths outside mounts that differ from the sandbox's image.
	Changes(ctx context.Context, id ID) (written, deleted []string, err error)
	// Commit makes an image of a Bare sandbox. It carries note, which Fetch returns.
	Commit(ctx context.Context, id ID, image, note string) error
	RemoveImage(ctx context.Context, image string) error
	Publish(ctx context.Context, image string, to Remote) error
	Fetch(ctx context.Context, from Remote, image string) (note string, err error)
}

// TemplateRepository can never be resolved, so no pull brings a stranger's image into it.
const TemplateRepository = "parallel-cc.invalid/templates"

// IsTemplateImage reports whether an image is in TemplateRepository.
func IsTemplateImage(name string) bool { return strings.HasPrefix(name, TemplateRepository+":") }

// Remote is an image in a registry.
type Remote struct {
	Image string
	// User and Password are empty to use `docker login`.
	User, Password string
}

// What a registry can say.
var (
	ErrUnreachable = errors.New("cannot reach the registry")
	ErrNotAllowed  = errors.New("not allowed by the registry")
	ErrNoImage     = errors.New("not found in the registry")
)
