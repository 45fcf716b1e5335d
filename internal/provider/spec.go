package provider

import (
	"time"

	"github.com/distribution/reference"
)

// Paths that are the same in every sandbox.
const (
	WorkspaceDir = "/workspace"
	HomeDir      = "/home/sandbox"
	CacheDir     = HomeDir + "/.cache"
	// OwnFiles holds what we give a sandbox once it runs.
	OwnFiles = HomeDir + "/.parallel-cc"
	// PrivateDir holds the guest, and is closed to the user's mounts.
	PrivateDir = "/.parallel-cc"
	GuestPath  = PrivateDir + "/bin/guest"
)

// The networks that every back end understands. Any other value names one of its own.
const (
	NetworkNone   = "none"
	NetworkBridge = "bridge"
	NetworkHost   = "host"
)

// DefaultImage is built on this machine, and never pulled: anyone could
// publish an image of that name.
const DefaultImage = "claude-code:latest"

// IsDefaultImage reports whether a name is any spelling of DefaultImage.
func IsDefaultImage(name string) bool {
	named, err := reference.ParseNormalizedNamed(name)
	return err == nil && reference.FamiliarString(reference.TagNameOnly(named)) == DefaultImage
}

// Pull says when to fetch an image. The zero value is PullMissing.
type Pull string

// The pull policies.
const (
	PullMissing Pull = "missing"
	PullAlways  Pull = "always"
	PullNever   Pull = "never"
)

// Spec describes a sandbox to create. It holds no secret: variables travel
// with each command, through the tunnel.
type Spec struct {
	ID ID
	// Owner marks the sandbox as belonging to one user's state directory.
	Owner   string
	Image   string
	Pull    Pull
	Network string
	Limits  Limits
	// User is NAME|UID[:GROUP|GID], or empty for the host's user.
	User    string
	Runtime string
	// ReadOnly applies to the image's own files.
	ReadOnly bool
	// Keep lets the sandbox outlive its first tunnel, and its files a stop.
	Keep bool
	// Tethered means that a sandbox with Keep is to go with its owner all the same.
	Tethered bool
	// Timeout is that of its command, for a back end that sets a deadline of its own. Zero is none.
	Timeout time.Duration
	// Unchosen has Probe use no credential, since the user has not asked for this back end.
	Unchosen bool
	// Patient has Create wait for room, such as quota, in place of failing.
	Patient bool
	// Bare is for assembling an image: it has no HOME of its own, and no variable of ours.
	Bare bool
	// Container, for a Visitor, names one of the user's own to enter. Only ID and User count then.
	Container string
	Labels    []Label
	Mounts    []Mount
	// OwnWorkspace asks a FileKeeper for an empty WorkspaceDir that is no path of
	// the host. With Reopen, it is the one that this ID had before.
	OwnWorkspace, Reopen bool
	// Remote, with OwnWorkspace, says not to count on any file of the host.
	Remote bool
	// Scratch, if set, is a private host directory that outlasts the sandbox.
	Scratch string
	// Cache is a host directory for CacheDir. It is used only if the sandbox
	// runs as the host's user, who could not otherwise delete what it writes.
	Cache string
}

// Limits bounds a sandbox's use of the machine.
type Limits struct {
	Memory Limit[int64] // bytes, with no swap
	CPUs   Limit[float64]
	Pids   Limit[int64]
}

// Limit is one bound. Zero means none.
type Limit[T int64 | float64] struct {
	Value T
	// Required is set when the user chose the value. Only a default may give
	// way to what the back end can do.
	Required bool
}

// Label is the user's own mark on a sandbox.
type Label struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Mount shows a host path inside the sandbox.
type Mount struct {
	// Source is a resolved host path. Empty covers Target with an empty directory.
	Source   string `json:"source,omitempty"`
	Target   string `json:"target"`
	Writable bool   `json:"writable"`
	// HostUserOnly makes it read-only for any user but the host's, who could
	// not delete what another wrote.
	HostUserOnly bool `json:"-"`
}
